"""How a workspace's time is cut into steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.graph.activity import DAY, HOUR, MINUTE
from engine.graph.kernels import Floats, Rows
from engine.store import Ledger

MAX_STEPS = 32
_WIDTHS = [MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, *(days * DAY for days in (1, 3, 7, 14, 30, 91, 365))]
# Saved models keep their width of step until it gives this many.
MAX_KEPT_STEPS = 256
_BULK_SHARE, _LEAST_SILENCE = 0.9, 365 * DAY
# A few mistyped dates must not stretch the steps until all the rest share one.
_STRAY_SHARE = 0.001


@dataclass(frozen=True)
class Clock:
    """Equal steps from the first activity on. Times are Unix seconds; strays join the first or last step."""

    origin: float
    width: int
    steps: int
    strays: int = 0  # accounts with a date far from all others

    @classmethod
    def of(cls, ledger: Ledger, width: int | None = None) -> "Clock":
        first, last = (
            ledger.accounts[name].to_numpy().view(np.int64) / 1e6 for name in ("first_seen", "last_seen")
        )
        low, high = _without_strays(np.sort(np.r_[first, last]))
        strays = int(((first < low) | (last > high)).sum())
        first, last = first.clip(low, high), last.clip(low, high)
        end = np.quantile(last, 1 - _STRAY_SHARE, method="higher")
        if ledger.cutoff is not None:
            end = ledger.cutoff.timestamp() - 1
            first = np.append(first[first <= end], end)
        start = np.quantile(first, _STRAY_SHARE, method="lower")
        if not width or end - start > width * MAX_KEPT_STEPS:
            width = next((w for w in _WIDTHS if end - start < w * (MAX_STEPS - 1)), _WIDTHS[-1])
        origin = start - start % min(width, DAY)
        return cls(float(origin), width, int((end - origin) // width) + 1, strays)

    def step(self, time: Floats) -> Rows:
        return np.clip(np.floor((time - self.origin) / self.width), 0, self.steps - 1).astype(np.int64)

    def start(self, step: Rows) -> Floats:
        return self.origin + step * float(self.width)

    def describe(self) -> list[dict[str, int | str | None]]:
        """Each step's number, from 1, with its start and its end, which it does not include."""
        times = pd.to_datetime(self.start(np.arange(self.steps + 1)), unit="s", utc=True)
        return [
            {"step": step + 1, "start": times[step].isoformat(), "end": times[step + 1].isoformat()}
            for step in range(self.steps)
        ]


def _without_strays(times: Floats) -> tuple[float, float]:
    """The range of the sorted times, up to a silence that is longer than a year and than all before it."""
    edge = min(int(len(times) * (1 - _BULK_SHARE) / 2) + 2, len(times) // 4)
    bulk = times[edge], times[-1 - edge]

    def outermost(outwards: Floats, opposite: float) -> float:
        apart = np.abs(np.diff(outwards)) > np.maximum(np.abs(outwards[:-1] - opposite), _LEAST_SILENCE)
        return float(outwards[np.argmax(np.append(apart, True))])

    return outermost(times[edge::-1], bulk[1]), outermost(times[-1 - edge :], bulk[0])


class GivenSteps(Clock):
    """A transaction graph's own steps, which have no dates."""

    def describe(self) -> list[dict[str, int | str | None]]:
        return [{"step": step + 1, "start": None, "end": None} for step in range(self.steps)]
