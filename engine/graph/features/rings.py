"""Short cycles and triangles through an account, each weighted by its other members' suspicion."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.graph.exposure import Beliefs, Exposure, seen
from engine.graph.features.catalogue import Features
from engine.graph.features.exposure import EXPOSURE
from engine.graph.kernels import Floats, Rows, checked_kernel, kernel, rows_of
from engine.graph.links import Links
from engine.graph.segments import Segments

MIN_SUSPICION = 0.02
SUSPECTS_FOLLOWED = 8


class _Walks(NamedTuple):
    """Each subject's walks through suspects."""

    subjects: Segments
    ends: Rows
    before: Floats  # the product of the suspicions on the way
    weights: Floats  # that, times the suspicion of the end


def _rings(exposure: Exposure) -> Features:
    rows, everyone = exposure.subjects.rows, exposure.known.links
    marks = np.zeros(len(exposure.beliefs.labels))

    def suspects(links: Links, of: Rows, hidden: Rows) -> _Walks:
        bounds, room = np.zeros(len(of) + 1, np.int64), SUSPECTS_FOLLOWED * len(of) + 1
        ends, suspicion = np.empty(room, np.int64), np.empty(room)
        _suspects(links.accounts.bounds, links.words, of, hidden, exposure.beliefs, bounds, ends, suspicion)
        return _Walks(Segments(bounds), ends, np.ones(bounds[-1]), suspicion)

    def onward(walks: _Walks, side: str) -> _Walks:
        subjects = walks.subjects
        ends, hidden = walks.ends[: subjects.bounds[-1]], subjects.repeat(exposure.hidden)
        # Many walks end at the same few busy accounts, whose links are then read once.
        alike = Segments(np.array([0, len(ends)])).distinct(hidden << 32 | ends)
        further = suspects(everyone[side], ends[alike.firsts], hidden[alike.firsts])
        steps, taken = further.subjects.take(alike.groups)
        subjects, ends = Segments(steps.bounds[subjects.bounds]), further.ends[taken]
        before = steps.repeat(walks.weights) * (ends != subjects.repeat(rows))
        return _Walks(subjects, ends, before, before * further.weights[taken])

    def meeting(walks: _Walks, others: _Walks) -> Floats:
        """The suspicion of the account where they meet counts once."""
        met = np.empty(len(rows))
        ours, theirs = (walks.subjects.bounds, walks.ends), (others.subjects.bounds, others.ends)
        _meet(*ours, walks.before, *theirs, others.weights, marks, met)
        return met

    own, places = exposure.subjects.links, np.arange(len(rows))
    paid, payers = (suspects(own[side], places, exposure.hidden) for side in ("receivers", "senders"))
    paid_on, paid_by = onward(paid, "receivers"), onward(payers, "senders")
    return {
        "of_two": meeting(paid, payers),
        "of_three": meeting(paid_on, payers),
        "of_four": meeting(paid_on, paid_by),
        "of_five": meeting(onward(paid_on, "receivers"), paid_by),
        "among_receivers": meeting(paid_on, paid),
        "among_senders": meeting(paid_by, payers),
    }


@checked_kernel
def _suspects(
    bounds: Rows,
    words: NDArray[np.int32],
    of: Rows,
    hidden: Rows,
    beliefs: Beliefs,
    found: Rows,
    ends: Rows,
    suspicions: Floats,
) -> None:
    """Each account's most suspect links, kept in order by insertion. Earlier ones win ties."""
    for account in range(len(of)):
        first = end = found[account]
        for link in rows_of(bounds, of[account]):
            suspicion = seen(beliefs, words[link, 0], hidden[account])[1]
            if suspicion >= MIN_SUSPICION:
                place = end
                while place > first and suspicions[place - 1] < suspicion:
                    ends[place], suspicions[place] = ends[place - 1], suspicions[place - 1]
                    place -= 1
                ends[place], suspicions[place] = words[link, 0], suspicion
                end += end - first < SUSPECTS_FOLLOWED
        found[account + 1] = end


@kernel
def _meet(
    bounds: Rows,
    ends: Rows,
    weights: Floats,
    other_bounds: Rows,
    other_ends: Rows,
    other_weights: Floats,
    marks: Floats,
    met: Floats,
) -> None:
    for subject in range(len(met)):
        total = 0.0
        for walk in rows_of(other_bounds, subject):
            marks[other_ends[walk]] += other_weights[walk]
        for walk in rows_of(bounds, subject):
            total += weights[walk] * marks[ends[walk]]
        for walk in rows_of(other_bounds, subject):
            marks[other_ends[walk]] = 0
        met[subject] = total


def _add(name: str) -> None:
    EXPOSURE.add(f"ring.{name}", lambda exposure: exposure.once(_rings)[name], "rings")


for _name in ("of_two", "of_three", "of_four", "of_five", "among_receivers", "among_senders"):
    _add(_name)
