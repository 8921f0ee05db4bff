"""Checks what callers pass, and puts it in the form that the native module reads."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psyforge import _frames, _native
from psyforge.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[np.float32 | np.float64]
_T = TypeVar("_T")


class Named(Protocol):
    """A node: one of psyforge's, or one of PsyNeuLink's."""

    @property
    def name(self) -> str: ...


Rows: TypeAlias = ArrayLike | Sequence[Sequence[ArrayLike]]
# A mapping's key type is invariant, so `str | Named` would refuse a plain `dict[str, ...]`.
Inputs: TypeAlias = Mapping[Any, Rows]
Grid: TypeAlias = Mapping[Any, ArrayLike]
# Whatever `path_of` takes.
Key: TypeAlias = str | Named | tuple[str, Named]
Outputs: TypeAlias = Key | Iterable[Key]


def whole(name: str, value: Any, bits: int = 64) -> int:
    """A count or a seed."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool) and 0 <= value < 2**bits:
        return operator.index(value)
    raise InputError(f"`{name}` must be a whole number from 0 to 2^{bits} - 1, not {value!r}")


def text(name: str, value: object) -> str:
    """A keyword or a path."""
    if isinstance(value, str):
        return value
    raise InputError(f"`{name}` must be text, not {value!r}")


def path_of(key: object) -> str:
    """The path that a key stands for: text, a node, a PsyNeuLink port, or `("parameter", mechanism)`."""
    if isinstance(key, str):
        return key
    if isinstance(key, tuple) and len(key) == 2 and isinstance(key[0], str):
        return f"{_quoted(key[1])}.{_native.join_path([key[0]])}"
    return _quoted(key) if hasattr(key, "full_name") and hasattr(key, "owner") else _name(key)


def _quoted(part: object) -> str:
    """The path of a node, or of a port or a function within one."""
    owner, name = getattr(part, "owner", None), _native.join_path([_name(part)])
    if owner is None:
        return name
    roles = (role for role in ("function", "integrator_function") if getattr(owner, role, None) is part)
    return f"{_quoted(owner)}.{next(roles, name)}"


def _name(node: object) -> str:
    name = node if isinstance(node, str) else getattr(node, "name", None)
    if isinstance(name, str):
        return name
    raise InputError(f"expected a path, a node, a port or a (parameter, mechanism) pair, not {node!r}")


def floats(what: str, values: object) -> Floats:
    """An array of real numbers. Text is refused, though NumPy would read it, and a masked one is NaN."""
    array = _regular(values)
    if array is None:
        raise InputError(f"{what} must be an array of real numbers, not {_excerpt(values)}")
    return array


def rows(what: str, values: Any) -> Floats:
    """One row for each trial."""
    return _rows(what, values, None).astype(np.float64, copy=False)


def _rows(what: str, values: Any, sizes: Sequence[int] | None) -> Reals:
    """Where a row comes split by port, the parts must have these sizes. An array of float32 stays one."""
    is_single = type(values) is np.ndarray and values.dtype == np.float32
    array = values if is_single else _regular(values)
    if array is None:
        return _ragged_rows(what, values, sizes)
    if array.ndim < 2 or len(array) == 0:
        return array.reshape(array.size, 1)
    if array.ndim > 2:
        _check_split(what, 0, [part.size for part in array[0]], sizes)
    return array.reshape(len(array), -1)


def inputs(model: _native.Model, given: Inputs) -> dict[str, Reals]:
    """The rows of each node, by its name."""
    if not hasattr(given, "items"):
        raise InputError(f"inputs must map nodes to rows, as {{{model.inputs()[0]!r}: [...]}} does")
    arrays: dict[str, Reals] = {}
    for node, values in _frames.aligned_inputs(_frames.labelled(given)).items():
        name = _name(node)
        if name in arrays:
            raise InputError(f"`{name}` is given inputs twice")
        array = _rows(f"the input to `{name}`", values, model.input_sizes(name))
        arrays[name] = array if array.flags.c_contiguous and array.flags.aligned else array.copy("C")
    return arrays


def grid(given: Grid | None) -> dict[str, Floats]:
    """The values of each swept parameter."""
    if given is None:
        return {}
    given = _frames.labelled(given)
    if not isinstance(given, Mapping):
        raise InputError(f"`grid` must map parameters to values, not {_excerpt(given)}")
    axes = {}
    for key, values in given.items():
        if not (isinstance(key, str | tuple) or hasattr(key, "owner")):
            raise InputError(f"the grid's keys must be paths of parameters, not {key!r}")
        if (path := path_of(key)) in axes:
            raise InputError(f"the grid has `{path}` twice")
        axes[path] = np.array(floats(f"the grid of `{path}`", values), ndmin=1)
        if axes[path].ndim > 1:
            raise InputError(f"the grid of `{path}` must be flat; sweep one element with `{path}[i]`")
    return axes


def outputs(given: Outputs | None) -> list[str] | None:
    """The names of the ports to record."""
    if given is None:
        return None
    is_pair = (
        isinstance(given, tuple)
        and len(given) == 2
        and isinstance(given[0], str)
        and hasattr(given[1], "ports")
    )
    several = given if isinstance(given, Iterable) and not (isinstance(given, str) or is_pair) else [given]
    return [path_of(port) for port in several]


def _regular(values: object) -> Floats | None:
    try:
        array = np.asanyarray(values)
        if array.dtype == object:
            array = np.asarray(array.tolist())
    except ValueError:
        return None
    if array.dtype.kind not in "biuf":
        return None
    if hasattr(array, "mask"):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    return np.require(array, np.float64, ["ALIGNED", "ENSUREARRAY"])


def _ragged_rows(what: str, values: Any, sizes: Sequence[int] | None) -> Floats:
    if not _has_items(values):
        raise InputError(f"{what} must be rows of numbers, not {_excerpt(values)}")
    joined = [_joined(what, trial, row, sizes) for trial, row in enumerate(values)]
    if not joined:
        return np.empty((0, 1))
    width = sum(sizes) if sizes else len(joined[0])
    for trial, row in enumerate(joined):
        if len(row) != width:
            raise InputError(f"{what} in trial {trial} has {len(row)} numbers, but needs {width}")
    return np.stack(joined)


def _joined(what: str, trial: int, row: Any, sizes: Sequence[int] | None) -> Floats:
    flat = _regular(row)
    if flat is not None and flat.ndim < 2:
        return flat.ravel()
    parts = [floats(f"{what} in trial {trial}", part) for part in (row if _has_items(row) else [row])]
    _check_split(what, trial, [part.size for part in parts], sizes)
    return np.concatenate([np.empty(0), *parts], axis=None)


def _check_split(what: str, trial: int, parts: list[int], sizes: Sequence[int] | None) -> None:
    is_row_or_column = len(parts) == 1 or set(parts) == {1}
    if sizes is not None and not is_row_or_column and parts != list(sizes):
        raise InputError(f"{what} in trial {trial} has parts of sizes {parts}, but its ports have {sizes}")


def _has_items(values: object) -> bool:
    """Whether the value is an ordered collection, or a generator."""
    is_scalar = getattr(values, "ndim", None) == 0
    return isinstance(values, Iterable) and not (is_scalar or isinstance(values, str | bytes | Mapping | set))


def _excerpt(value: object) -> str:
    written = repr(value)
    return written if len(written) <= 60 else f"{written[:57]}..."


def number(name: str, value: object) -> float:
    """A finite real number."""
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return float(value)
    raise InputError(f"`{name}` must be a finite number, not {value!r}")


def truth(name: str, value: object) -> bool:
    """True or False."""
    if value not in (True, False):
        raise InputError(f"`{name}` must be True or False, not {value!r}")
    return bool(value)


def texts(name: str, value: object) -> list[str]:
    """One text, or several."""
    several = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [text(name, item) for item in several]


def levels(name: str, value: object) -> list[str]:
    """The levels of a column in order, as a file would spell them."""
    if isinstance(value, str | set | Mapping) or not isinstance(value, Iterable):
        raise InputError(f"`{name}` must be a list of levels, not {value!r}")
    return [str(level) for level in value]


def conditions(name: str, value: object) -> list[str]:
    """No text, one or several."""
    return [] if value is None else texts(name, value)


def filters(name: str, value: object) -> list[str]:
    """Conditions that keep rows. An array is refused, since it does not say which times it cuts."""
    if is_array(value):
        advice = 'with which a cut of the times is corrected for, as in "id == 1 and rt < 1.5"'
        raise InputError(f"`{name}` takes no array but a condition, {advice}")
    return conditions(name, value)


def bounds(name: str, value: object) -> list[float]:
    """A low and a high number."""
    return [number(name, end) for end in _two(name, value, "(low, high)")]


def window(name: str, value: object) -> list[float | None] | str:
    """A low time, and a high one unless there is no limit; or `ignore`."""
    if isinstance(value, str) and value == "ignore":
        return value
    low, high = _two(name, value, "(low, high) or 'ignore'")
    return [
        0.0 if low is None else number(name, low),
        None if high is None or high == math.inf else number(name, high),
    ]


def is_array(value: object) -> bool:
    """Whether an option that takes conditions is given a value for each row instead."""
    if isinstance(value, str) or not isinstance(value, Sized):
        return False
    return any(
        not isinstance(item, str) for item in np.ravel(np.asarray(value, object))[:1]
    ) and not isinstance(value, set)


def response(name: str, value: object) -> list[str]:
    """An output and a column."""
    output, column = _two(name, value, "(output, column)")
    return [path_of(output), text(name, column)]


def choices(name: str, value: object) -> list[tuple[str, float]]:
    """Each label with its code, which for a list is its position."""
    if _frames.is_series(value):
        value = _frames.named(value)
    if isinstance(value, Mapping):
        return [(str(label), number(name, code)) for label, code in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str | set):
        return [(str(label), float(code)) for code, label in enumerate(value)]
    raise InputError(f"`{name}` must list the labels in order, or map each to its code, not {value!r}")


def pairs(name: str, given: object, check: Callable[[str, Any], _T]) -> list[tuple[str, _T]]:
    """The entries of a mapping from names, each value checked."""
    given = _frames.labelled(given)
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"`{name}` must be a mapping, not {given!r}")
    return [(path_of(key), check(f"{name}[{key!r}]", value)) for key, value in (given or {}).items()]


def optional(name: str, value: object, check: Callable[[str, Any], _T]) -> _T | None:
    """A checked value, or None."""
    return None if value is None else check(name, value)


def _two(name: str, value: object, form: str) -> list[Any]:
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping | set) else []
    if len(items) != 2:
        raise InputError(f"`{name}` must be {form}, not {value!r}")
    return items
