"""A proxy's values at another setting, for points at which it was run only at their own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.forecast.coding import feature_blocks
from stratauq.forecast.emulation import Emulation, Emulator
from stratauq.forecast.fitted import Fitted
from stratauq.forecast.kernel import Kernel
from stratauq.forecast.problem import PATCHY
from stratauq.forecast.regression import inverse_deviations
from stratauq.forecast.shift import Shift
from stratauq.forecast.tilt import Tilt
from stratauq.inputs import Law

MOST_ROWS = 600  # of a proxy's population, from which the effect of a setting on it is learned


@dataclass(frozen=True)
class ProxyTrend:
    """An emulator of the proxy's ``columns`` that ``fit`` reads, from ``rows`` that have them."""

    fit: Fitted
    columns: list[str]
    rows: pd.DataFrame
    laws: dict[str, Law]
    kernel: Kernel
    emulation: Emulation

    @classmethod
    def of(cls, fit: Fitted, population: pd.DataFrame) -> ProxyTrend | None:
        """None if the model reads no proxy."""
        columns = [name for name in fit.needs if name not in fit.space.laws]
        columns = [name for name in columns if population[name].isna().mean() < PATCHY]
        if not columns:
            return None
        rows = population.dropna(subset=columns).iloc[:MOST_ROWS]
        laws = {name: law for name, law in fit.space.laws.items() if name in rows}
        values = rows[columns].to_numpy(float)
        blocks = feature_blocks(rows, laws, {})
        emulator = Emulator.of(blocks, values, inverse_deviations(values), np.arange(len(rows)))
        return cls(fit, columns, rows, laws, emulator.kernel, emulator.trained())

    def moved(self, points: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
        """``tables`` of the ``points`` at new settings. Each keeps its departure from the trend."""
        departures = points[self.columns].to_numpy(float) - self._trend(points)
        return [self._with_proxy(table, departures + self._trend(table)) for table in tables]

    def shift(self, settings: pd.DataFrame) -> Shift:
        """The trend's own error at the ``settings``, as the model passes it on to the output."""
        on_trend = self.rows[self.columns].to_numpy(float) - self.emulation.errors
        predicted = self.fit.predict(self.rows)
        errors = predicted - self.fit.predict(self._with_proxy(self.rows, on_trend))
        inputs = self.rows[list(dict.fromkeys([*settings, *self.laws]))]
        groups = np.arange(len(errors))
        tilt = Tilt.from_errors(inputs, list(settings), errors, groups, predicted.std(axis=0))
        return tilt.at(settings)

    def _trend(self, points: pd.DataFrame) -> NDArray:
        """Less its constant level."""
        covariance = self.kernel(feature_blocks(points, self.laws, {}))
        return self.emulation.scores(covariance) @ self.emulation.basis

    def _with_proxy(self, table: pd.DataFrame, values: NDArray) -> pd.DataFrame:
        return table.assign(**dict(zip(self.columns, values.T, strict=True)))
