"""Speed measurements and the papers' experiments."""
