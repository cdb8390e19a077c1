"""The figure of the introduction. Run as a script, it remakes the README's copy."""

from pathlib import Path

import matplotlib.pyplot as plt

import stratauq as sq
from stratauq.cases import beyond


def draw():
    results = beyond.results()
    results = results[results["runs"].isin(beyond.SIZES) & results["test_error"].notna()]
    sq.plots.use_style()
    fig, axes = plt.subplots(1, 3, figsize=(7.5, 3))
    legend = {}
    for ax, case in zip(axes, ("CO2", "Waterflood", "Channels"), strict=True):
        sq.plots.learning_curves(ax, results[results["case"] == case], "test_error", "", case)
        legend |= {label: line for line, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    axes[0].set_ylabel("share of the variance unexplained")
    fig.legend(legend.values(), legend, loc="outside upper center", ncols=4)
    return fig


if __name__ == "__main__":
    draw().savefig(Path(__file__).parent / "_static" / "headline.png")
