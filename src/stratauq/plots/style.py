"""One look for every figure, and one colour per method."""

import matplotlib as mpl

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#7F7F7F", "#222222"

METHOD_COLORS = {
    "Rank-PCE": VERMILION,
    "OMP": BLUE,
    "LARS": GREEN,
    "Boosting": ORANGE,
    "Sparse PCE": VERMILION,
    "Distance-based": PURPLE,
    "Random forest": GREEN,
    "Regression": SKY,
    "Plain sample": GREY,
    "Reference": BLACK,
}


def use_style() -> None:
    """Set matplotlib's defaults to the book's."""
    mpl.rcParams.update(
        {
            "figure.figsize": (7.5, 3.4),
            "figure.dpi": 130,
            "figure.constrained_layout.use": True,
            "font.size": 9.5,
            "axes.titlesize": 10,
            "axes.titlelocation": "left",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.prop_cycle": mpl.cycler(color=[BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY]),
            "legend.frameon": False,
            "lines.linewidth": 1.6,
            "image.cmap": "viridis",
        }
    )
