"""Both papers' experiments on any workspace: `python -m benchmarks.papers {biegcn,wax} WORKSPACE`."""
