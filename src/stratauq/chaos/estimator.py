"""What the two polynomial chaos estimators share: reading runs against their laws."""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from stratauq.chaos.design import Design
from stratauq.chaos.tuning import N_FOLDS
from stratauq.errors import DependentInputsError, some
from stratauq.inputs import (
    Inputs,
    check_inputs,
    dependent_pairs,
    encode,
    infer_laws,
    prediction_table,
    require_every_level,
    training_table,
)


class ChaosEstimator(RegressorMixin, BaseEstimator):
    """The base of ``SparsePCE`` and ``BayesianPCE``: sets ``inputs_`` and ``dependent_inputs_``."""

    inputs: Inputs | None

    def _read_runs(self, X: Any, y: Any, multi_output: bool = False) -> tuple[Design, NDArray]:
        declared = None if self.inputs is None else check_inputs(self.inputs)
        names = list(declared) if declared else None
        table, outputs = training_table(
            self, X, y, names=names, min_runs=N_FOLDS, multi_output=multi_output
        )
        laws = declared or infer_laws(table)
        columns = encode(table, laws, declared=bool(declared))
        require_every_level(laws, columns)
        self.inputs_ = laws
        self.dependent_inputs_ = [] if declared else dependent_pairs(laws, columns)
        return Design(laws, columns), outputs

    def _encode(self, X: Any) -> list[NDArray]:
        table = prediction_table(self, X)
        return encode(table, self.inputs_, declared=self.inputs is not None)

    def _require_independence(self) -> None:
        check_is_fitted(self)
        if self.dependent_inputs_:
            raise DependentInputsError(
                f"Sobol indices need independent inputs, but {some(self.dependent_inputs_)} vary "
                "together in these runs. Use AutoSurrogate, which gives Shapley effects, or, if "
                "they are in truth independent, declare the laws in inputs."
            )
