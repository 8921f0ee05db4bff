"""Says what was compiled, what was not and why, and the time spent."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Tally:
    """The calls of one method of one composition that took one course.

    Attributes:
        composition: The composition's name.
        method: `run`, `execute` or `learn`.
        is_compiled: Whether psyforge ran every node, in all of their trials.
        reason: Why PsyNeuLink ran them, or only their controller. None if they were compiled whole.
        calls: How many there were.
        seconds: The time in them, with compiling and with the script's own callbacks.
    """

    composition: str
    method: str
    is_compiled: bool
    reason: str | None
    calls: int = 0
    seconds: float = 0.0


class Report:
    """The course that a script's calls took. It prints as the closing report."""

    def __init__(self) -> None:
        self._tallies: dict[tuple[str, str, bool, str | None], Tally] = {}

    @property
    def tallies(self) -> list[Tally]:
        return list(self._tallies.values())

    def add(
        self, composition: str, method: str, is_compiled: bool, reason: str | None, seconds: float
    ) -> None:
        key = (composition, method, is_compiled, reason)
        tally = self._tallies.get(key) or self._tallies.setdefault(key, Tally(*key))
        tally.calls += 1
        tally.seconds += seconds

    def __str__(self) -> str:
        if not self._tallies:
            return "psyforge: no composition was run"
        total = sum(each.calls for each in self.tallies)
        compiled = sum(each.calls for each in self.tallies if each.is_compiled)
        lines = [f"psyforge: compiled {compiled} of {total} call{'s' * (total != 1)}"]
        for each in self.tallies:
            course = "compiled" if each.is_compiled else "in PsyNeuLink"
            line = f"  {each.composition}.{each.method}: {each.calls} {course}, {each.seconds:.2f} s"
            lines.append(line if each.reason is None else f"{line}: " + each.reason.replace("\n", "\n  "))
        return "\n".join(lines)
