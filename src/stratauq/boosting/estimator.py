"""``ComponentwiseBoosting``: the scikit-learn estimator."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from stratauq.boosting.descent import Loss, Path, boost
from stratauq.boosting.effects import Line
from stratauq.boosting.learners import CONSTANT, Learners, base_learners
from stratauq.boosting.stopping import corrected_aic, cross_validated_loss
from stratauq.errors import ColumnError, InputError, some
from stratauq.inputs import level_codes, numbers, prediction_table, training_table

MAX_STEPS = 1_000_000


class ComponentwiseBoosting(RegressorMixin, BaseEstimator):
    """An additive model, built in small steps that each improve the effect of one input.

    Inputs that are never selected have no effect, so the fit is also a choice of inputs. Columns
    of text, booleans or pandas categories get a learner that fits their level means.

    Parameters
    ----------
    learner : {"linear", "spline", "tree"}
        For numeric inputs: a line, a P-spline of 4 degrees of freedom, or a stump.
    n_steps : int, "cv" or "aic"
        A number, or how to choose one up to ``max_steps``. The corrected AIC needs squared error
        and no trees.
    learning_rate : float
        The share of each fit that is added.
    quantile : float, optional
        Fit this conditional quantile, not the mean.
    scale_steps : bool
        The quantile loss has a gradient with no unit. By default it is multiplied by the output's
        standard deviation, so that the unit does not matter. ``False`` gives mboost's steps.
    n_folds, random_state
        For cross-validation.

    Attributes
    ----------
    n_steps_ : int
    selected_ : numpy.ndarray
        The input chosen at each step; "(constant)" for a step that only shifts the fit.
    importances_ : pandas.Series
        Each input's share of the fall in training loss.
    criterion_ : numpy.ndarray or None
        The cross-validated loss or the AIC after 0, 1, ... steps.
    coef_, intercept_
        Of the linear learner, when all inputs are numeric.
    """

    def __init__(
        self,
        learner: str = "linear",
        n_steps: int | str = "cv",
        learning_rate: float = 0.1,
        *,
        quantile: float | None = None,
        scale_steps: bool = True,
        max_steps: int = 1000,
        n_folds: int = 10,
        random_state: Any = 0,
    ) -> None:
        self.learner = learner
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.quantile = quantile
        self.scale_steps = scale_steps
        self.max_steps = max_steps
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to the inputs ``X`` (runs, inputs) and the output ``y`` (runs,)."""
        length = self._checked_length()
        table, y = training_table(self, X, y)
        names = self.input_names_
        rate = float(self.learning_rate)
        self.levels_ = {
            name: sorted(table[name].unique().tolist(), key=str)
            for name, dtype in zip(names, table.dtypes, strict=True)
            if dtype.kind not in "fiu"
        }
        inputs = self._encode(table)
        n_levels = np.array([len(self.levels_.get(name, ())) for name in names])
        loss = Loss(self.quantile, float(y.std()) if self.scale_steps else 1.0)

        def fold(order: NDArray, n_train: int) -> Path:
            learners = base_learners(inputs[:, order], n_levels, self.learner, n_train)
            return boost(learners, y[order], n_train, loss, length, rate)

        learners = base_learners(inputs, n_levels, self.learner, len(y))
        path = boost(learners, y, len(y), loss, length, rate)
        self.criterion_ = None
        if self.n_steps == "cv":
            rng = np.random.default_rng(self.random_state)
            self.criterion_ = cross_validated_loss(fold, len(y), self.n_folds, rng)
        elif self.n_steps == "aic":
            self.criterion_ = corrected_aic(learners, path, rate)
        self.n_steps_ = length if self.criterion_ is None else int(self.criterion_.argmin())
        self._read_path(learners, path)
        return self

    def _read_path(self, learners: Learners, path: Path) -> None:
        """Set the effects, the selections and the importances from the first ``n_steps_``."""
        names = self.input_names_
        effects = path.effects(learners, self.n_steps_)
        shift = effects.pop(CONSTANT)(np.zeros(1))[0] if CONSTANT in effects else 0
        self.offset_ = float(path.offset + shift)
        self.effects_ = {names[owner]: effect for owner, effect in effects.items()}
        owners = learners.owners[path.selected[: self.n_steps_]]
        self.selected_ = np.array([*names, "(constant)"], dtype=object)[owners]
        falls = -np.diff(path.training_loss[: self.n_steps_ + 1])
        by_an_input = owners != CONSTANT
        gains = np.bincount(owners[by_an_input], falls[by_an_input], len(names)).clip(0)
        self.importances_ = pd.Series(gains / gains.sum() if gains.any() else 0.0, index=names)

    def predict(self, X: Any) -> NDArray:
        """The output at each row of ``X``."""
        names = self._fitted_names()
        inputs = self._encode(prediction_table(self, X))
        columns = dict(zip(names, inputs, strict=True))
        predicted = np.full(inputs.shape[1], self.offset_)
        for name, effect in self.effects_.items():
            predicted += effect(columns[name])
        return predicted

    def partial_effect(self, name: str, values: ArrayLike) -> NDArray:
        """What input ``name`` adds to the prediction at each of ``values``."""
        if name not in self._fitted_names():
            raise ColumnError(
                f"There is no input {name!r}. They are {some(self.input_names_, 12)}."
            )
        (column,) = self._encode(pd.DataFrame({name: np.asarray(values)}))
        return self.effects_[name](column) if name in self.effects_ else np.zeros(len(column))

    @property
    def coef_(self) -> NDArray:
        """The slope of each input."""
        return np.array([line.slope for line in self._lines()])

    @property
    def intercept_(self) -> float:
        """The prediction where every input is zero."""
        return self.offset_ - sum(line.slope * line.center for line in self._lines())

    def _lines(self) -> list[Any]:
        if self.learner != "linear" or self.levels_:
            raise AttributeError("Only lines have coefficients: use partial_effect.")
        return [self.effects_.get(name, Line(0, 0)) for name in self.input_names_]

    def _fitted_names(self) -> list[str]:
        check_is_fitted(self)
        return self.input_names_

    def _encode(self, table: pd.DataFrame) -> NDArray:
        """Numbers, and the codes of levels: shape (inputs, runs)."""
        if not self.levels_:
            values = table.to_numpy()
            if values.dtype.kind in "fiu":  # all at once, which matters for thousands of inputs
                return np.ascontiguousarray(values.T, dtype=float)
        return np.array(
            [
                level_codes(column, self.levels_[name]) if name in self.levels_ else numbers(column)
                for name, column in table.items()
            ],
            dtype=float,
        )

    def _checked_length(self) -> int:
        """The steps to run, once the parameters are found usable."""
        length: Any = self.max_steps if self.n_steps in ("cv", "aic") else self.n_steps
        rate, quantile = self.learning_rate, self.quantile
        if self.learner not in ("linear", "spline", "tree"):
            rule = "learner must be 'linear', 'spline' or 'tree'"
        elif not (isinstance(length, Integral) and 0 <= int(length) <= MAX_STEPS):
            rule = f"n_steps must be 'cv', 'aic' or, like max_steps, a count up to {MAX_STEPS:,}"
        elif not (isinstance(rate, Real) and 0 < rate <= 1):
            rule = "learning_rate must be above 0 and at most 1"
        elif not (quantile is None or (isinstance(quantile, Real) and 0 < quantile < 1)):
            rule = "quantile must lie between 0 and 1"
        elif not (isinstance(self.n_folds, Integral) and int(self.n_folds) >= 2):
            rule = "n_folds must be at least 2, and a whole number"
        elif self.n_steps == "aic" and (quantile is not None or self.learner == "tree"):
            rule = "n_steps='aic' needs squared error and no trees: use 'cv'"
        else:
            return int(length)
        raise InputError(f"{rule}. Got {self!r}.")
