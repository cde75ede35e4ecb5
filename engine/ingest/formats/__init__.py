"""Every table layout that is recognised, described as data."""
