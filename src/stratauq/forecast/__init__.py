"""From runs to a forecast: the default surrogate, its error bars, and what matters."""

from stratauq.forecast.distribution import Forecast, plain_forecast
from stratauq.forecast.representatives import representatives
from stratauq.forecast.sensitivity import shapley_effects, sobol_indices
from stratauq.forecast.surrogate import AutoSurrogate

__all__ = [
    "AutoSurrogate",
    "Forecast",
    "plain_forecast",
    "representatives",
    "shapley_effects",
    "sobol_indices",
]
