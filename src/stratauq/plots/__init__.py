"""Figures: a result and an ``ax`` in, a drawing out. Nothing here computes a result."""

from stratauq.plots.style import METHOD_COLORS, use_style

__all__ = ["METHOD_COLORS", "use_style"]
