"""The experiments of the Balanced-BiEGCN paper (its section 4)."""
