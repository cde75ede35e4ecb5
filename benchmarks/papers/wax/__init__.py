"""The experiments of the WAX paper (its section 4)."""
