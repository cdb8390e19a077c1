from .laws import read_inputs

__all__ = ["read_inputs"]
