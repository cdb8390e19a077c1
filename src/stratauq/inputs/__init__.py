"""Uncertain inputs: their laws, designs drawn from them, and tables of runs."""

from stratauq.inputs.designs import sample
from stratauq.inputs.laws import Categorical, Inputs, Law

__all__ = ["Categorical", "Inputs", "Law", "sample"]
