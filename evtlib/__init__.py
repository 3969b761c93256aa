"""Extrapolated false match rates and likelihood ratios from comparison scores."""

import lazy_loader

__version__ = "0.2.0"

# __init__.pyi lists the public names. Each is imported on first use, so that start-up is fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
