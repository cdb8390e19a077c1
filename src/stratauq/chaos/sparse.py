"""``SparsePCE``: the scikit-learn estimator around the sparse solvers."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from stratauq.chaos.estimator import ChaosEstimator
from stratauq.chaos.fitting import fit_output
from stratauq.chaos.settings import read_settings
from stratauq.errors import InputError
from stratauq.inputs import Inputs


class SparsePCE(MultiOutputMixin, ChaosEstimator):
    """A sparse polynomial chaos expansion, fitted to runs of a model.

    Whatever is left at ``"auto"`` is chosen by 5-fold cross-validation on the training runs.

    Parameters
    ----------
    inputs : dict, optional
        Each input's law: a frozen ``scipy.stats`` distribution or a ``Categorical``. The inputs
        are independent. By default the laws are taken from the runs.
    degree : int or "auto"
        The highest total degree.
    solver : {"auto", "rank", "rank-released", "omp", "lars", "lars-sklearn"}
        Rank-PCE (Tarakanov and Elsheikh 2019) as the paper describes it, or as its authors
        released it in polychaos-learn; orthogonal matching pursuit; least-angle regression as
        Efron defined it, or as scikit-learn runs it. ``"auto"`` is matching pursuit with the
        ranking of ``"rank"``.
    n_terms : int or "auto"
        N_D, the number of terms picked besides the constant. ``"rank"`` counts a term each time it
        picks it. A solver stops earlier if the fit is exact or the runs determine no more.
    max_terms : int, optional
        The largest N_D that ``"auto"`` considers (500 by default). If given, ``error_path``
        goes this far. Without it, ``"rank-released"`` keeps only its last fit.
    q : float in (0, 1] or "auto"
        Hyperbolic truncation: smaller values drop more interactions. With a given degree,
        ``"auto"`` is 1.
    max_interaction : int, optional
        The most inputs in one term.
    l1, l2 : float, "auto" or "cv"
        Elastic-net penalties, for an output of unit variance. ``"auto"`` is ``"cv"`` for ``"rank"``
        and 0 for OMP. LARS takes none, and ``"rank-released"`` chooses its own for each block.
    ranking : {"auto", "snr", "released", "correlation"}
        How Rank-PCE and OMP order the terms. ``"auto"`` is each solver's own.
    block_size : int
        The terms that Rank-PCE updates in a round.
    refit : bool
        Whether to replace the coefficients by least squares on the chosen terms.
    categories : {"unordered", "chebyshev"}
        ``"chebyshev"`` puts levels at Chebyshev nodes in their declared order, as the paper does.
        The default does not depend on that order.
    random_state : int, Generator or None
        Seeds the folds.

    Attributes
    ----------
    mean_, variance_ : float
        The expansion's moments under the input laws. With several outputs these, and the numbers
        below, are arrays with one entry an output.
    degree_, q_, n_terms_, l1_, l2_, basis_size_
        The settings used, and the number of candidate terms.
    cv_error_ : float
        Cross-validated mean squared error over the output's variance, or NaN if nothing was
        tuned. It is the best of several trials, so it is somewhat optimistic.
    unexplained_ : float
        The share of the output's variance that the expansion misses: ``cv_error_`` or, if nothing
        was tuned, the same share in the training runs.
    inputs_ : dict
        The laws used.
    """

    def __init__(
        self,
        inputs: Inputs | None = None,
        *,
        degree: int | str = "auto",
        solver: str = "auto",
        n_terms: int | str = "auto",
        max_terms: int | None = None,
        q: float | str = "auto",
        max_interaction: int | None = None,
        l1: float | str = "auto",
        l2: float | str = "auto",
        ranking: str = "auto",
        block_size: int = 5,
        refit: bool = False,
        categories: str = "unordered",
        random_state: Any = 0,
    ) -> None:
        self.inputs = inputs
        self.degree = degree
        self.solver = solver
        self.n_terms = n_terms
        self.max_terms = max_terms
        self.q = q
        self.max_interaction = max_interaction
        self.l1 = l1
        self.l2 = l2
        self.ranking = ranking
        self.block_size = block_size
        self.refit = refit
        self.categories = categories
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to ``X`` (runs, inputs) and the output ``y``: (runs,) or (runs, outputs)."""
        settings = read_settings(self.get_params(deep=False))
        design, outputs = self._read_runs(X, y, multi_output=True)
        fits = [fit_output(design, output, settings) for output in np.atleast_2d(outputs.T)]

        def each(values: list[Any]) -> Any:
            return values[0] if outputs.ndim == 1 else np.array(values)

        self.output_names_ = None if outputs.ndim == 1 else list(pd.DataFrame(y).columns)
        self.expansions_ = [fit.expansion for fit in fits]
        self.degree_ = each([fit.truncation.degree for fit in fits])
        self.q_ = each([fit.truncation.q for fit in fits])
        self.basis_size_ = each([fit.basis_size for fit in fits])
        self.l1_ = each([fit.solver.l1 for fit in fits])
        self.l2_ = each([fit.solver.l2 for fit in fits])
        self.cv_error_ = each([fit.cv_error for fit in fits])
        self.unexplained_ = each([fit.unexplained for fit in fits])
        self.n_terms_ = each([int(fit.expansion.sizes[fit.expansion.chosen]) for fit in fits])
        if self.dependent_inputs_:
            # The coefficients' formulas need independence; the runs carry the dependence.
            fitted = [fit.expansion(design.columns) for fit in fits]
            self.mean_ = each([float(values.mean()) for values in fitted])
            self.variance_ = each([float(values.var(ddof=1)) for values in fitted])
        else:
            self.mean_ = each([fit.expansion.mean for fit in fits])
            self.variance_ = each([fit.expansion.variance for fit in fits])
        return self

    def predict(self, X: Any) -> NDArray:
        """The output at each row of ``X``, shaped like the ``y`` that was fitted."""
        columns = self._encode(X)
        values = [expansion(columns) for expansion in self.expansions_]
        return values[0] if self.output_names_ is None else np.column_stack(values)

    def error_path(self, X: Any, y: Any) -> pd.DataFrame:
        """The error on test runs at every N_D that the fit passed through.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``n_terms``, with ``n_nonzero`` (distinct terms in use), ``mse``, and
            ``error`` (``mse`` over the variance of ``y``).
        """
        columns = self._encode(X)
        truths = np.atleast_2d(np.asarray(y, dtype=float).T)
        if truths.shape != (len(self.expansions_), len(columns[0])):
            raise InputError("y needs one row for each row of X, and the outputs that were fitted.")
        tables = []
        for expansion, truth in zip(self.expansions_, truths, strict=True):
            mse = np.mean((expansion(columns, whole_path=True) - truth) ** 2, axis=1)
            table = {
                "n_nonzero": np.count_nonzero(expansion.path[:, 1:], axis=1),
                "mse": mse,
                "error": mse / truth.var() if truth.var() else np.nan,
            }
            tables.append(pd.DataFrame(table, index=pd.Index(expansion.sizes, name="n_terms")))
        return self._by_output(tables)

    def terms(self) -> pd.DataFrame:
        """The terms in order of entry, with coefficient, share of variance, degree and order."""
        check_is_fitted(self)
        return self._by_output([expansion.table() for expansion in self.expansions_])

    def sobol(self, groups: Mapping[str, Sequence[str]] | None = None) -> pd.DataFrame:
        """The ``first`` and ``total`` Sobol indices of each input, or of each group of inputs.

        They are shares of the output's whole variance, of which ``unexplained_`` goes to no input,
        and NaN if the expansion is constant. With several outputs, every table has the output as
        the first level of its index.
        """
        self._require_independence()
        return self._shares([expansion.sobol(groups) for expansion in self.expansions_])

    def sobol_pairs(self) -> pd.DataFrame:
        """Second-order Sobol indices, with the first-order ones on the diagonal."""
        self._require_independence()
        return self._shares([expansion.sobol_pairs() for expansion in self.expansions_])

    def _shares(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        """Shares of each expansion's own variance, as shares of its output's."""
        explained = np.broadcast_to(1 - self.unexplained_, len(tables))
        scaled = [table * share for table, share in zip(tables, explained, strict=True)]
        return self._by_output(scaled)

    def _by_output(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        if self.output_names_ is None:
            return tables[0]
        return pd.concat(tables, keys=self.output_names_, names=["output"])
