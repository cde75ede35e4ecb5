"""From transfers to what the models read: features, time-sliced subgraphs and snapshots.

Public names are imported on first use, so the detectors run where only NumPy and torch are installed.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
