"""The models. Each is fitted on `Examples`, scores rows (higher is more suspicious) and is saved as arrays.

Public names are imported on first use, so the neural networks need only torch, torch-geometric and NumPy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
