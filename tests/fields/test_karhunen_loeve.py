import numpy as np
import pytest
from scipy import optimize, special
from scipy.spatial.distance import cdist

import stratauq as sq
from stratauq.cases import waterflood
from stratauq.errors import InputError

KERNELS = {
    "exponential": lambda r: np.exp(-r),
    "gaussian": lambda r: np.exp(-(r**2)),
    "matern": lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
}


def test_the_1d_exponential_kernel_has_its_closed_form_eigenvalues():
    length, n = 0.3, 3000

    def condition(w):
        return (length**2 * w**2 - 1) * special.sinc(w / np.pi) - 2 * length * np.cos(w)

    roots = np.array([optimize.brentq(condition, k * np.pi, (k + 1) * np.pi) for k in range(8)])
    found = sq.KarhunenLoeve((n,), length, cell_size=1 / n, n_modes=8).eigenvalues / n
    np.testing.assert_allclose(found, 2 * length / (1 + (length * roots) ** 2), rtol=1e-4)


@pytest.mark.parametrize("covariance", KERNELS)
@pytest.mark.parametrize(("shape", "length"), [((40, 31), (9, 4)), ((12, 11, 10), (5, 3, 2))])
def test_modes_are_those_of_the_dense_matrix(covariance, shape, length):
    cells = np.indices(shape).reshape(len(shape), -1).T / length
    matrix = 2 * KERNELS[covariance](cdist(cells, cells))
    found = sq.KarhunenLoeve(shape, length, covariance=covariance, n_modes=20, variance=2)
    modes = found.modes.reshape(20, -1)
    np.testing.assert_allclose(found.eigenvalues, np.linalg.eigvalsh(matrix)[:-21:-1], rtol=1e-6)
    np.testing.assert_allclose(modes @ matrix, found.eigenvalues[:, None] * modes, atol=1e-4)


def test_the_printed_energies_belong_to_sixteen_lengths():
    energy = waterflood.expansion(waterflood.Physics(length_m=10_240), 45).energy.cumsum()
    assert {n: round(energy[n - 1], 4) for n in (5, 15, 45)} == waterflood.PRINTED_ENERGY


def test_all_modes_give_the_field_back_with_its_mean():
    field = np.random.default_rng(0).normal(5, 1, (7, 6))
    expansion = sq.KarhunenLoeve((7, 6), 3, mean=4.0)
    np.testing.assert_allclose(expansion.inverse_transform(expansion.transform(field)), field)


def test_an_ensemble_comes_back_and_keeps_its_inactive_cells():
    fields = np.random.default_rng(0).normal(5, 1, (9, 4, 5))
    fields[:, 0, 0] = np.nan
    expansion = sq.KarhunenLoeve.from_ensemble(fields)
    coordinates = expansion.transform(fields)
    np.testing.assert_allclose(expansion.inverse_transform(coordinates), fields)
    np.testing.assert_allclose(np.cov(coordinates.T), np.eye(8), atol=1e-9)


def test_too_many_modes_are_refused():
    with pytest.raises(InputError, match="from 1 to 12"):
        sq.KarhunenLoeve((3, 4), 1, n_modes=13)
