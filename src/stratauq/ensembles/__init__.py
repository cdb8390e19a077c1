"""Many runs of a model: in parallel, stored as they finish, and never done twice."""

from stratauq.ensembles.cluster import cluster
from stratauq.ensembles.dispatch import Model
from stratauq.ensembles.runner import run_ensemble

__all__ = ["Model", "cluster", "run_ensemble"]
