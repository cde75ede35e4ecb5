"""The two networks against their plain versions, on generated tensors: `python -m benchmarks.detectors`."""
