"""What is inferred from any fitted model: quantiles, what matters, options and a posterior."""

from stratauq.forecast.choices import Case, Difference, Option, Precision, Sweep
from stratauq.forecast.cross_validation import held_out
from stratauq.forecast.distribution import PERCENTILES, Forecast, plain_forecast
from stratauq.forecast.effects import main_effect, variance_shares
from stratauq.forecast.failures import Failures, Pattern, failure_pattern
from stratauq.forecast.figures import Exceedance, Figures, grade, plain_figures
from stratauq.forecast.findings import Findings, Outlook, ProxyWorth
from stratauq.forecast.fitted import Fitted, Predictor, explained
from stratauq.forecast.history import Posterior, condition
from stratauq.forecast.limits import on_limit, piles, runs_limits, tie_width, unbounded
from stratauq.forecast.matches import Check, History
from stratauq.forecast.observed import Observed
from stratauq.forecast.options import Comparison, compare
from stratauq.forecast.population import SERIES_POINTS, SINGLE_POINTS, Population
from stratauq.forecast.posterior import peak_of
from stratauq.forecast.problem import Members
from stratauq.forecast.propagation import Ensemble, propagate
from stratauq.forecast.rehearsal import judged
from stratauq.forecast.representatives import representatives
from stratauq.forecast.sensitivity import shapley_effects, sobol_indices
from stratauq.forecast.sufficiency import nearest_runs, precision
from stratauq.forecast.tilt import squared_distances
from stratauq.forecast.unexplored import explored_shares

__all__ = [
    "PERCENTILES",
    "SERIES_POINTS",
    "SINGLE_POINTS",
    "Case",
    "Check",
    "Comparison",
    "Difference",
    "Ensemble",
    "Exceedance",
    "Failures",
    "Figures",
    "Findings",
    "Fitted",
    "Forecast",
    "History",
    "Members",
    "Observed",
    "Option",
    "Outlook",
    "Pattern",
    "Population",
    "Posterior",
    "Precision",
    "Predictor",
    "ProxyWorth",
    "Sweep",
    "compare",
    "condition",
    "explained",
    "explored_shares",
    "failure_pattern",
    "grade",
    "held_out",
    "judged",
    "main_effect",
    "nearest_runs",
    "on_limit",
    "peak_of",
    "piles",
    "plain_figures",
    "plain_forecast",
    "precision",
    "propagate",
    "representatives",
    "runs_limits",
    "shapley_effects",
    "sobol_indices",
    "squared_distances",
    "tie_width",
    "unbounded",
    "variance_shares",
]
