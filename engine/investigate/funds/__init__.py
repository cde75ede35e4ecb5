"""Following the money: tracing, exposure, paths, and what a service needs in order to act."""
