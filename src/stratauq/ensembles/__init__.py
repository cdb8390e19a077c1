"""Many runs of a model: in parallel, stored as they finish, and never done twice."""

from stratauq.ensembles.runner import Model, run_ensemble

__all__ = ["Model", "run_ensemble"]
