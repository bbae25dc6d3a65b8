"""CLUTRR: generate family puzzles, train models on them and study the results.

`__init__.pyi` lists the public names, for Python and for editors. Each is imported on first use, so torch
loads only when it is needed.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
