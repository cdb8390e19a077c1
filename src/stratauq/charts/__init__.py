"""Each figure of a forecast, described once. The report draws it as SVG, and ``plots`` on axes."""

from stratauq.charts.axes import Axis, value_axis
from stratauq.charts.colors import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    INDIGO,
    INPUT_COLORS,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
)
from stratauq.charts.forecasts import cross_plot, cumulative, fan, output_scale
from stratauq.charts.history import forecast, input_update, match, stage_cases
from stratauq.charts.marks import Band, Chart, Dots, Lines
from stratauq.charts.options import differences, option_ranges, setting_text, sweep
from stratauq.charts.quantities import (
    Scale,
    case_names,
    likelihood,
    percent,
    plain,
    range_name,
    typed,
)
from stratauq.charts.sensitivity import (
    LEAST_SHARE,
    effect,
    share_bars,
    share_lines,
    shares_by_time,
    whole_share,
)
from stratauq.charts.svg import Drawing

__all__ = [
    "BLACK",
    "BLUE",
    "GREEN",
    "GREY",
    "INDIGO",
    "INPUT_COLORS",
    "LEAST_SHARE",
    "ORANGE",
    "PURPLE",
    "SKY",
    "VERMILION",
    "Axis",
    "Band",
    "Chart",
    "Dots",
    "Drawing",
    "Lines",
    "Scale",
    "case_names",
    "cross_plot",
    "cumulative",
    "differences",
    "effect",
    "fan",
    "forecast",
    "input_update",
    "likelihood",
    "match",
    "option_ranges",
    "output_scale",
    "percent",
    "plain",
    "range_name",
    "setting_text",
    "share_bars",
    "share_lines",
    "shares_by_time",
    "stage_cases",
    "sweep",
    "typed",
    "value_axis",
    "whole_share",
]
