"""Figures: a result and an ``ax`` in, a drawing out. Nothing here computes a result."""

from stratauq.plots.forecasts import cross_plot, distributions
from stratauq.plots.sensitivity import sobol_bars
from stratauq.plots.solvers import error_bands, error_spread, picked_terms
from stratauq.plots.style import METHOD_COLORS, use_style

__all__ = [
    "METHOD_COLORS",
    "cross_plot",
    "distributions",
    "error_bands",
    "error_spread",
    "picked_terms",
    "sobol_bars",
    "use_style",
]
