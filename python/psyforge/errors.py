"""What psyforge raises and warns of."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psyforge._results import RunResults

__all__ = [
    "DeviceError",
    "Error",
    "FitError",
    "Flagged",
    "InputError",
    "ModelError",
    "SimulationWarning",
    "Unsupported",
]


class Error(Exception):
    """The base of psyforge's errors."""


class ModelError(Error, ValueError):
    """A model, its file, or a name or a value given for part of it, is wrong.

    Attributes:
        kind: `value` for numbers that are out of range or do not fit, `expression` for a fault in an
            expression, `schedule` for conditions that would let no trial end or no node run, or `other`.
        path: The path of the component and the field at fault. Empty if the fault is in none.
        message: The cause, without the place.
    """

    def __init__(self, text: str, kind: str = "other", path: str = "", message: str | None = None) -> None:
        super().__init__(text)
        self.kind = kind
        self.path = path
        self.message = text if message is None else message


class InputError(Error, ValueError):
    """Inputs, data, a grid or an option cannot be honoured."""


class DeviceError(Error):
    """The device is missing, is out of memory or failed."""


class FitError(Error):
    """A fit found no parameters under which the model could have given the data."""


class Flagged(Error):
    """A run, or every point of a search, gave no valid result. The simulator's state is as it was.

    Attributes:
        kind: `step_limit`, `invalid_parameter`, `not_finite` or `index_out_of_range`.
        subject: The path of the node, port or parameter at fault.
        trial: The trial in which it happened.
        completed: The trials of a run before that one. None for a search.
    """

    def __init__(
        self, message: str, kind: str, subject: str, trial: int, completed: RunResults | None = None
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.subject = subject
        self.trial = trial
        self.completed = completed

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.kind, self.subject, self.trial), self.__dict__


class Unsupported(Error):
    """A model needs features that psyforge lacks.

    Attributes:
        findings: Each component, with the feature that it needs.
    """

    def __init__(self, findings: Iterable[tuple[str, str]]) -> None:
        self.findings = list(findings)
        super().__init__(self.findings)

    def __str__(self) -> str:
        lines = [f"{component}: {feature}" for component, feature in self.findings]
        if len(lines) == 1:
            return f"{lines[0]} is not supported"
        return "\n  ".join([f"{len(lines)} features are not supported:", *lines])


class SimulationWarning(UserWarning):
    """Something that did not stop a job, such as flagged simulations or a node without inputs."""
