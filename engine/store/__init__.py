"""The workspace folder: manifest, transfers, side tables, runs and the case database.

Public names are listed in `__init__.pyi` and imported on first use, so `info` starts without pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
