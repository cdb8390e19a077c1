import numpy as np
import pytest
from scipy import stats

from stratauq.chaos import orthonormal_functions
from stratauq.chaos.basis import ImplicitBasis
from stratauq.chaos.factors import Factors
from stratauq.chaos.terms import Truncation


@pytest.fixture(scope="session")
def legendre_basis():
    def make(n_inputs, degree, n_runs, seed=0, **truncation):
        x = np.random.default_rng(seed).uniform(-1, 1, (n_inputs, n_runs))
        factors = Factors((orthonormal_functions(stats.uniform(-1, 2), degree),) * n_inputs)
        return ImplicitBasis(factors, Truncation(degree, **truncation), list(x)), x

    return make
