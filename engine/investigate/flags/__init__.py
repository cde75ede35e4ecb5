"""Red flags: named patterns, each with the transfers that show it."""
