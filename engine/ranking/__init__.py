"""Cross-fitting the detectors, fusing them into one score, evaluating it and explaining it.

Public names are imported on first use, so reading results never loads torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
