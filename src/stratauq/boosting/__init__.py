"""Component-wise gradient boosting: each step fits every input alone, and keeps the best."""

from stratauq.boosting.estimator import ComponentwiseBoosting

__all__ = ["ComponentwiseBoosting"]
