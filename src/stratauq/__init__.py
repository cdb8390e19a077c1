"""Forecasts with error bars from few runs of a subsurface flow simulator."""

import lazy_loader

# The public names are in __init__.pyi. They load on first use, so the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
