"""``AutoSurrogate``: fitting and prediction. What it infers, it asks of ``forecast``."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from stratauq.errors import DependentInputsError, InputError, some
from stratauq.forecast import (
    PERCENTILES,
    Ensemble,
    Fitted,
    Forecast,
    Population,
    Predictor,
    explained,
    main_effect,
    propagate,
    runs_limits,
    variance_shares,
)
from stratauq.inputs import Correlations, Inputs, prediction_table
from stratauq.stacking.features import Points, read_features
from stratauq.stacking.reading import proxy_apart, proxy_columns, read_runs
from stratauq.stacking.stack import Stack
from stratauq.stacking.suggestion import CANDIDATES, most_informative
from stratauq.stacking.validation import assign_folds, validate

EMULATION_RUNS = 150  # of a proxy's population, to learn how the inputs drive the output


class AutoSurrogate(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A surrogate with nothing to tune, which knows how wrong it is.

    It averages polynomial and Gaussian-process members, on the output's own scale and on a learned
    logarithmic one, weighted by how well they predict held-out runs.

    A ``population``, where a method takes one, is a table of equally likely points that takes the
    place of the input laws. A proxy is of use only with one, since no law gives its values.

    Parameters
    ----------
    inputs : dict, optional
        Each input's law. By default the laws, and any dependence, are taken from the runs.
    correlations : dict, optional
        ``{("a", "b"): 0.8}``: correlations of the inputs' normal scores.
    proxy : str or list of str, optional
        The column that holds a cheap model's output, or one for each time of a series. It guides
        the fit, and is no uncertain input. It is NaN where the cheap model failed.
    fields : dict, optional
        For a column of realization ids, a table of coordinates indexed by id, such as kernel-PCA
        scores. It may hold realizations that were not run. All are taken as equally likely.
    bounds : (low, high), optional
        What the output cannot pass. It also never passes an end at which its runs pile up.
    progress : bool
        Whether to show a progress bar.
    random_state : int, Generator or None
        Seeds the folds and all sampling.

    Attributes
    ----------
    q2_, linear_q2_ : float
        The share of the variance predicted in held-out runs, by this surrogate and by a ridge
        regression. For an output over time, these and other numbers have one entry a time.
    weights_ : pandas.Series
        The members in use: for a series, those of its leading component.
    held_out_ : numpy.ndarray
        The prediction of each training run by a surrogate that never saw it.
    inputs_ : dict
        The laws of the inputs that vary.
    """

    def __init__(
        self,
        inputs: Inputs | None = None,
        *,
        correlations: Correlations | None = None,
        proxy: str | Sequence[str] | None = None,
        fields: Mapping[str, pd.DataFrame] | None = None,
        bounds: tuple[float, float] | None = None,
        progress: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.inputs = inputs
        self.correlations = correlations
        self.proxy = proxy
        self.fields = fields
        self.bounds = bounds
        self.progress = progress
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, groups: ArrayLike | None = None, fair: ArrayLike | None = None
    ) -> Self:
        """Fit to ``X`` (runs, inputs) and ``y``: (runs,), or (runs, times) for a series.

        A series is NaN at the times that a run did not reach. Runs with the same label in
        ``groups``, such as a realization's id, are held out together. Runs that are not ``fair``
        draws, such as suggested ones, inform the fit but not the laws or the plain sample.
        """
        runs = read_runs(self, X, y, groups, fair)
        self.output_names_ = runs.times
        self.fair_ = runs.fair
        self.features_ = features = read_features(runs, self.correlations, self.fields or {})
        labels = features.groups() if runs.groups is None else runs.groups
        self.groups_ = pd.factorize(labels, use_na_sentinel=False)[0]
        rng = np.random.default_rng(self.random_state)
        settings = np.column_stack([features.continuous(), self.groups_])
        folds = assign_folds(self.groups_, rng)
        self.stack_, self.fold_stacks_, self.validation_ = validate(
            features.design(), features(runs.inputs), runs.outputs, folds, settings, self.progress
        )
        self.seed_ = int(rng.integers(2**31))
        laws = features.space.laws
        self.inputs_ = {name: laws[name] for name in runs.inputs if name in laws}
        self.weights_ = pd.Series(self.stack_.blends[0].weights).sort_values(ascending=False)
        limits = runs_limits(runs.outputs, self.validation_.predicted, settings)
        self.bounds_ = np.clip(limits, *(self.bounds or (-np.inf, np.inf)))
        held_out = np.clip(self.validation_.predicted, *self.bounds_)
        self.held_out_ = self._shaped(held_out[np.argsort(runs.order)])
        self.q2_ = self._shaped(explained(runs.outputs, held_out))
        self.linear_q2_ = self._shaped(explained(runs.outputs, self.validation_.linear))
        return self

    def predict(self, X: Any) -> NDArray:
        """The output at each row of ``X``. Rows far outside the runs give a warning."""
        points = self._points(X)
        return self._shaped(np.clip(self.stack_.mean(points), *self.bounds_))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[NDArray, NDArray]:
        """The ends of intervals that hold the share ``level`` of new runs."""
        points = self._points(X)
        mean = self.stack_.mean(points)
        reach = self.validation_.multiplier(level) * self.stack_.spread(points)
        low, high = (self._shaped(np.clip(mean + x, *self.bounds_)) for x in (-reach, reach))
        return low, high

    def outside(self, X: Any) -> NDArray:
        """Whether each row of ``X`` is so far from the runs that its prediction is a guess."""
        table = self._table(X)  # first, since it refuses a model that is not fitted
        return self.features_.outside(table)

    @property
    def fitted_(self) -> Fitted:
        """This fit, as the functions of ``stratauq.forecast`` take it."""
        check_is_fitted(self)
        features, held = self.features_, self.validation_
        constant = features.labels.keys() - self.inputs_.keys()
        unvaried = {name: law for name, law in (self.inputs or {}).items() if name in constant}

        def predictor(stack: Stack) -> Predictor:
            return lambda table: stack.mean(features(table))

        return Fitted(
            inputs=features.runs,
            actual=held.actual,
            held_out=held.predicted,
            held_spread=held.spread,
            predict=predictor(self.stack_),
            spread=lambda table: self.stack_.spread(features(table)),
            needs=[*features.space.laws, *features.proxy],
            folds=tuple(map(predictor, self.fold_stacks_)),
            groups=self.groups_,
            fair=self.fair_,
            limits=self.bounds_,
            space=features.space.with_laws(unvaried),
            estimated=self.inputs is None and len(features.space.laws) > len(features.fields),
            times=self.output_names_,
        )

    def ensemble(self, population: Any = None) -> Ensemble:
        """Joint draws of the inputs and the output, with the forecast at each time."""
        table = None if population is None else self._table(population)
        return propagate(self.fitted_, table, self.seed_)

    def forecast(self, population: Any = None) -> Forecast:
        """The output's distribution, with the scatter that the inputs do not explain."""
        return self.ensemble(population).forecast

    def bands(self, probabilities: ArrayLike = PERCENTILES, population: Any = None) -> pd.DataFrame:
        """Quantiles with their error bars at each time of a series."""
        return self.ensemble(population).bands(probabilities)

    @property
    def mean_(self) -> Any:
        """The mean of the forecast."""
        return self.mean_over(None)

    def mean_over(self, population: Any) -> Any:
        """The mean of the forecast for a ``population``."""
        return self._shaped(np.array([x.mean for x in self.ensemble(population).forecasts]))

    @property
    def variance_(self) -> Any:
        """The variance of the forecast."""
        return self._shaped(np.array([x.variance for x in self.ensemble().forecasts]))

    @property
    def unexplained_(self) -> Any:
        """The share of the variance that no input accounts for."""
        return self._shaped(self.fitted_.unexplained)

    def sobol(self, population: Any = None) -> pd.DataFrame:
        """The ``first`` and ``total`` Sobol indices, as shares of the output's whole variance."""
        table = self.sensitivity(population, error_bars=False)
        if "shapley" in table:
            raise DependentInputsError(
                "Some inputs vary together, so Sobol indices are undefined. sensitivity() gives "
                "Shapley effects. If they are in truth independent, declare their laws."
            )
        return table

    def sensitivity(self, population: Any = None, error_bars: bool = True) -> pd.DataFrame:
        """Sobol indices or, for dependent inputs, Shapley effects, with 90% error bars.

        Copies of an input share one row, and so do the coordinates of a field. With a proxy, this
        fits a second surrogate, in the inputs alone.
        """
        check_is_fitted(self)
        if self.features_.proxy:
            return self.without_proxy(population).sensitivity(None, error_bars)
        table = None if population is None else self._table(population)
        shares = variance_shares(
            self.fitted_, table, list(self.input_labels_), error_bars, self.seed_
        )
        return shares.rename(index=self.input_labels_, level="input")

    def main_effect(self, name: str, n_values: int = 25) -> pd.Series:
        """The mean prediction as input ``name`` runs over its law, with the others left random."""
        fit = self.fitted_
        if name not in self.inputs_ or self.features_.proxy or self.output_names_ is not None:
            raise InputError(
                f"Main effects need one output, no proxy, and one of {list(self.inputs_)}."
            )
        return main_effect(fit, name, n_values, self.seed_)["value"].rename(None)

    def suggest(self, count: int = 10, population: Any = None) -> pd.DataFrame:
        """The next runs to make: those that would most reduce the surrogate's error."""
        check_is_fitted(self)
        if not 1 <= count <= CANDIDATES:
            raise InputError(f"Ask for 1 to {CANDIDATES} runs, not {count}.")
        if population is None and self.features_.proxy:
            return self.without_proxy(None).suggest(count)
        if population is None:
            table = Population.of(self.fitted_, CANDIDATES, self.seed_ + 1).table
        else:
            table = self._table(population)
        chosen = most_informative(self.stack_, self.features_, table, count)
        return self.completed(chosen).reset_index(drop=True) if population is None else chosen

    def completed(self, points: pd.DataFrame) -> pd.DataFrame:
        """``points``, which have the distinct inputs, with the constants and the copies added."""
        return self.features_.completed(points)

    @property
    def input_labels_(self) -> dict[str, str]:
        """Each distinct input's name in a table of effects, such as ``"PERMX + PERMY"``."""
        return self.features_.labels

    def without_proxy(self, population: Any = None) -> AutoSurrogate:
        """A surrogate in the inputs alone: of this one over ``population``, or else of the runs."""
        proxy = self.features_.proxy
        table, values, groups = self.features_.runs, self.validation_.actual, self.groups_
        if population is not None:
            table = self._table(population).dropna()
            table = table.sample(min(len(table), EMULATION_RUNS), random_state=0)
            values, groups = self.stack_.mean(self.features_(table)).clip(*self.bounds_), None
        model = clone(self).set_params(proxy=None, random_state=self.seed_)
        if self.inputs is not None:
            model.inputs = {name: law for name, law in self.inputs.items() if name not in proxy}
        times = self.output_names_
        y = values[:, 0] if times is None else pd.DataFrame(values, table.index, times)
        return model.fit(table.drop(columns=proxy), y, groups)

    def _table(self, X: Any) -> pd.DataFrame:
        filled, proxy = proxy_apart(X, proxy_columns(self))
        return prediction_table(self, filled).assign(**proxy)

    def _points(self, X: Any) -> Points:
        table = self._table(X)
        points = self.features_(table)
        if (far := self.features_.outside(table)).any():
            message = f"Rows {some(table.index[far])} are far outside the runs: see outside(X)."
            warnings.warn(message, stacklevel=3)
        return points

    def _shaped(self, values: NDArray) -> Any:
        """Without the axis of times, if the output has none."""
        return values[..., 0][()] if self.output_names_ is None else values
