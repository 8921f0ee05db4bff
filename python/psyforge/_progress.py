"""A progress bar, or a line in a log, that appears once a job turns out to be long."""

from __future__ import annotations

import math
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psyforge._native import _OnProgress

QUIET_SECONDS = 1.0
UNWATCHED_QUIET_SECONDS = 10.0


@contextmanager
def reporting(wanted: bool | None, title: str, unit: str) -> Iterator[_OnProgress | None]:
    """What a job tells of its progress, whose total is 0 if it is not known.

    Unless `wanted` says, there is a bar if someone is watching.
    """
    if not (_is_watched() if wanted is None else wanted):
        yield _Notice(title, unit).update if wanted is None else None
        return
    bar = _Bar(title, unit)
    if wanted:
        bar.show(0, None)
    try:
        yield bar.update
        bar.complete()
    finally:
        bar.close()


def _is_watched() -> bool:
    in_notebook = "ipykernel" in sys.modules
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


class _Notice:
    """Says once how large a long job is, so that in a log it does not pass for a hang."""

    def __init__(self, title: str, unit: str) -> None:
        self._title = title
        self._unit = unit
        self._due = time.monotonic() + UNWATCHED_QUIET_SECONDS

    def update(self, done: int, total: int, search: tuple[int, int] | None) -> None:
        if time.monotonic() >= self._due:
            self._due = math.inf
            searched = (
                "" if search is None else f", and has searched {search[0]:,} of {search[1]:,} allocations"
            )
            of_all = f" of {total:,}" if total else ""
            print(f"{self._title} has done {done:,}{of_all} {self._unit}{searched}", file=sys.stderr)


class _Bar:
    """Makes its tqdm only when it is due, so that short jobs pay nothing."""

    def __init__(self, title: str, unit: str) -> None:
        self._title = title
        self._unit = unit
        self._due = time.monotonic() + QUIET_SECONDS
        self._tqdm: Any = None

    def show(self, done: int, total: int | None) -> None:
        with warnings.catch_warnings():
            # In a notebook without widgets tqdm warns, and then draws a text bar that serves as well.
            warnings.filterwarnings("ignore", "IProgress not found")
            from tqdm.auto import tqdm

        self._tqdm = tqdm(
            desc=self._title, total=total, initial=done, unit=f" {self._unit}", miniters=0, leave=False
        )

    def update(self, done: int, total: int, search: tuple[int, int] | None) -> None:
        if self._tqdm is None:
            if time.monotonic() < self._due:
                return
            self.show(done, total or None)
        elif self._tqdm.total is None and total:
            self._tqdm.reset(total)
        self._tqdm.total = total or self._tqdm.total
        if search is not None:
            self._tqdm.set_postfix_str(f"searched {search[0]} of {search[1]}", refresh=False)
        self._tqdm.update(done - self._tqdm.n)

    def complete(self) -> None:
        """A job can end between two reports, and a notebook keeps an unfilled bar in red, as if it failed."""
        if self._tqdm is not None and self._tqdm.total:
            self._tqdm.n = self._tqdm.total

    def close(self) -> None:
        if self._tqdm is not None:
            self._tqdm.close()
