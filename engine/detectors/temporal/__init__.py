"""Balanced-BiEGCN: bidirectional EvolveGCN with a generator of synthetic anomalies."""
