"""What compiled calls have done, kept until the live objects need it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from psyforge.bridge.values import Floats, Path, spell

Positions = NDArray[np.intp]

# Two events that no probe records. They follow the probes' own numbers, so they index arrays from the end.
RUN_BEGINS, RUN_ENDS = -2, -1


class Probes:
    """The things that a kernel is asked to record. Each has a number, which is also that of its events."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str, str, str, bool], int] = {}

    def add(self, moment: str, node: Path, kind: str = "", path: Path = (), *, latest: bool = False) -> int:
        """`runtime/src/run/journal.rs` has the moments and the kinds. With `latest`, no event is recorded."""
        return self._numbers.setdefault((moment, spell(node), kind, spell(path), latest), len(self._numbers))

    def listed(self) -> list[tuple[str, str, str, str, bool]]:
        return list(self._numbers)


@dataclass(eq=False, slots=True)
class Launch:
    """Some trials, or one time step, that ran on the device."""

    # Each input node's rows, which repeat to fill the trials.
    rows: dict[str, Floats]
    trials: int
    events: NDArray[np.uint32]
    numbers: Floats
    latest: Floats
    # The start and the end of each probe's numbers: in `latest`, or else within its record.
    places: NDArray[np.uintp]


@dataclass(eq=False, slots=True)
class Entry:
    """One thing that happened in an execution context. Its parts happened in the order of its fields."""

    context: Any
    begins_run: bool = False
    launch: Launch | None = None
    # The trials that `results` gains.
    results: NDArray[Any] | None = None
    ends_run: bool = False
    # Whether nothing has happened in the context before.
    is_first: bool = False


class History:
    """Consecutive entries of one context."""

    def __init__(self, context: Any, entries: Sequence[Entry]) -> None:
        self.context, self.entries = context, entries
        self.launches = [entry.launch for entry in entries if entry.launch is not None]

    @functools.cached_property
    def events(self) -> NDArray[np.int32]:
        parts: list[Any] = [[]]
        for entry in self.entries:
            parts += [[RUN_BEGINS]] * entry.begins_run
            parts += [] if entry.launch is None else [entry.launch.events]
            parts += [[RUN_ENDS]] * entry.ends_run
        return np.concatenate(parts, dtype=np.int32, casting="unsafe")

    def positions(self, event: int) -> Positions:
        return np.flatnonzero(self.events == event)

    @functools.cached_property
    def _records(self) -> tuple[Floats, Positions, Positions]:
        """All records' numbers, each probe's width, and where each event's numbers end."""
        widths = np.append(np.diff(self.launches[0].places.astype(np.intp))[::2], [0, 0])
        return (
            np.concatenate([each.numbers for each in self.launches]),
            widths,
            np.cumsum(widths[self.events]),
        )

    def records(self, probe: int) -> Floats:
        """A row for each event of a probe."""
        numbers, widths, ends = self._records
        rows: Floats = numbers[ends[self.positions(probe), None] + np.arange(-widths[probe], 0)]
        return rows

    def last_with(self, event: int) -> Launch | None:
        """The last launch in which an event happened."""
        return next((each for each in reversed(self.launches) if (each.events == event).any()), None)


def latest(launch: Launch, probe: int) -> Floats:
    """The latest record of a probe that keeps only that, as one row."""
    return launch.latest[None, launch.places[2 * probe] : launch.places[2 * probe + 1]]


@dataclass(eq=False)
class Writer:
    """Gives some live objects what they have missed.

    Attributes:
        holders: The parameters and schedulers whose use must wait for it: those that it writes, and those
            that it reads and a script might change.
        done: How many of the journal's entries it has dealt with.
    """

    holders: Collection[Any]
    write: Callable[[History], None]
    done: int = 0


@dataclass(eq=False)
class Team:
    """Writers that share holders. They run together and in order, so that none interrupts another."""

    writers: list[Writer]
    holders: list[Any]


def teams(writers: Sequence[Writer]) -> dict[int, Team]:
    """The team of each holder, by the holder's identity."""
    found: dict[int, Team] = {}
    order = {writer: position for position, writer in enumerate(writers)}
    for writer in writers:
        joined = dict.fromkeys(found[id(each)] for each in writer.holders if id(each) in found)
        members = sorted([writer, *(each for team in joined for each in team.writers)], key=order.__getitem__)
        holders = {id(each): each for member in members for each in member.holders}
        found |= dict.fromkeys(holders, Team(members, list(holders.values())))
    return found
