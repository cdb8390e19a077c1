"""Component-wise gradient boosting: each step fits every input alone, and keeps the best."""

from stratauq.boosting.effects import Line, Spline, Steps
from stratauq.boosting.estimator import ComponentwiseBoosting

__all__ = ["ComponentwiseBoosting", "Line", "Spline", "Steps"]
