"""Figures. Each function draws on `ax`, or on a new figure, and returns the axes. No global style is changed."""

import lazy_loader

# The names in __init__.pyi are imported when they are first used, so that `scene` can be used without matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
