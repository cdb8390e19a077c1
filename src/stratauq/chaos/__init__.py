"""Polynomial chaos: orthonormal bases, sparse solvers, and the statistics of an expansion."""

from stratauq.chaos.basis import ImplicitBasis
from stratauq.chaos.design import Design
from stratauq.chaos.estimator import ChaosEstimator
from stratauq.chaos.expansion import Expansion
from stratauq.chaos.factors import Factors, term_values
from stratauq.chaos.fitting import AUTO_MAX_TERMS, AUTO_Q, varies
from stratauq.chaos.measures import MAX_DEGREE, Variable
from stratauq.chaos.problem import Problem, Step
from stratauq.chaos.solvers import Solver
from stratauq.chaos.sparse import SparsePCE
from stratauq.chaos.terms import Truncation, basis_size
from stratauq.chaos.tuning import N_FOLDS, dealt_folds
from stratauq.chaos.univariate import (
    Contrasts,
    Polynomials,
    Univariate,
    chebyshev_nodes,
    orthonormal_functions,
)

__all__ = [
    "AUTO_MAX_TERMS",
    "AUTO_Q",
    "MAX_DEGREE",
    "N_FOLDS",
    "ChaosEstimator",
    "Contrasts",
    "Design",
    "Expansion",
    "Factors",
    "ImplicitBasis",
    "Polynomials",
    "Problem",
    "Solver",
    "SparsePCE",
    "Step",
    "Truncation",
    "Univariate",
    "Variable",
    "basis_size",
    "chebyshev_nodes",
    "dealt_folds",
    "orthonormal_functions",
    "term_values",
    "varies",
]
