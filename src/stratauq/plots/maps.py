"""Fields and saturations as images."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike


def maps(
    axes: Sequence[Axes],
    fields: Mapping[str, ArrayLike],
    label: str | None,
    size: tuple[float, float],
    unit: str = "m",
    section: bool = False,
    **style: Any,
) -> None:
    """One titled map on each of ``axes``, on a common scale that has a bar if it has a ``label``.

    Fields are indexed [i, j]. In a vertical ``section`` j points down, and depth is stretched.
    """
    values = [np.asarray(field, dtype=float) for field in fields.values()]
    limits = {"vmin": min(map(np.nanmin, values)), "vmax": max(map(np.nanmax, values))}
    view: dict[str, Any] = {"origin": "lower", "extent": (0, size[0], 0, size[1])}
    if section:
        view = {"extent": (0, *size, 0), "aspect": "auto"}
    for ax, title, field in zip(axes, fields, values, strict=True):
        image = ax.imshow(field.T, **(limits | view | style))
        ax.set(title=title, xlabel=f"x ({unit})", ylabel=f"{'depth' if section else 'y'} ({unit})")
        ax.label_outer()
    if label:
        image.figure.colorbar(image, ax=list(axes), label=label, shrink=0.85)
