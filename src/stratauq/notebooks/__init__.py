"""Notebooks as programs: checked parameters in, results.json out, and sweeps over a grid."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
