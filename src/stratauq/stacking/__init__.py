"""``AutoSurrogate``: its members, their nested validation, and their weights."""

from stratauq.stacking.blend import Blend
from stratauq.stacking.features import Features
from stratauq.stacking.members import Constant, Polynomial
from stratauq.stacking.stack import Stack
from stratauq.stacking.surrogate import AutoSurrogate
from stratauq.stacking.validation import Validation

__all__ = ["AutoSurrogate", "Blend", "Constant", "Features", "Polynomial", "Stack", "Validation"]
