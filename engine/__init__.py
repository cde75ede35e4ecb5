"""Ledgerhound's engine. Each subpackage's `__init__` lists its public names."""

__version__ = "0.1.0"
