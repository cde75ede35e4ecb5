"""How long jobs say where they are."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the current stage, in plain words, and the share of the whole job that is done."""


def silent(stage: str, done: float) -> None:
    """Report nothing."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """Give one part of a job its own 0-1 scale."""
    return lambda stage, done: progress(stage, start + (end - start) * done)
