"""Interactive figures. Each is one call, keeps its current result as attributes, and leaves a still behind."""

import lazy_loader

# The names in __init__.pyi are imported when they are first used, so that the server can load `stills` alone.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
