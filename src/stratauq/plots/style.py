"""One look for every figure, and one colour per method."""

from typing import Any

import matplotlib as mpl
from cycler import cycler

from stratauq.charts import BLACK, BLUE, GREEN, GREY, INDIGO, ORANGE, PURPLE, SKY, VERMILION

METHOD_COLORS = {
    "Rank-PCE": VERMILION,
    "OMP": BLUE,
    "LARS": GREEN,
    "Boosting": ORANGE,
    "Sparse PCE": VERMILION,
    "Distance-based": PURPLE,
    "Random forest": GREEN,
    "Regression": SKY,
    "AutoSurrogate": INDIGO,
    "Plain sample": GREY,
    "Proxy alone": GREEN,
    "Reference": BLACK,
}

STYLE: dict[Any, Any] = {
    "figure.figsize": (7.5, 3.4),
    "figure.dpi": 130,
    "figure.constrained_layout.use": True,
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=[BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY]),
    "date.converter": "concise",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "image.cmap": "viridis",
}


def use_style() -> None:
    """Set matplotlib's defaults to the book's."""
    mpl.rcParams.update(STYLE)


def method_color(method: str) -> str:
    """A method's colour, which its variants ("OMP, penalised") share."""
    return METHOD_COLORS.get(method.split(",")[0], BLACK)


def is_variant(method: str) -> bool:
    """Whether this is a method's other form, which follows its name after a comma."""
    return "," in method
