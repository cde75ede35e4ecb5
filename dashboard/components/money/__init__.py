"""The parts of the pages that follow the money and review groups."""
