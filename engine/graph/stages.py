"""Work that several steps need, done when the first one asks for it."""

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

Result = TypeVar("Result")


class Stages:
    def once(self, stage: Callable[[Self], Result]) -> Result:
        """`stage(self)`, remembered. A step asks for what it needs, so no order of calls has to be kept."""
        results = vars(self).setdefault("_results", {})
        if stage not in results:
            results[stage] = stage(self)
        return results[stage]


class cached(Generic[Result]):
    """`cached_property`, which before Python 3.12 lets only one thread at a time work for any instance."""

    def __init__(self, method: Callable[[Any], Result]) -> None:
        self.method, self.__doc__ = method, method.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Result:
        return vars(instance).setdefault(self.method.__name__, self.method(instance))
