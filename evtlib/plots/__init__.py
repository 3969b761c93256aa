"""Plots of results. Each takes a result and an optional Axes, and computes no statistics."""

import lazy_loader

# __init__.pyi lists the public names. Matplotlib is imported when one of them is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
