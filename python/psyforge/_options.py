"""Checks and documents the options that the engine declares.

Rust declares each option once, with its keyword, type, default and help. This module knows only the types:
for each, the annotation that an editor shows and the check that turns a caller's value into a plain one.
"""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from psyforge import _arguments, _native
from psyforge._arguments import number, text, texts, truth, whole

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The type of the options that may also be given as True or False for each row of the data.
ROW_CONDITIONS = "Vec<RowCondition>"

# For each type in a declaration, its annotation and its check.
_TYPES: dict[str, tuple[str, Callable[[str, Any], object]]] = {
    "bool": ("bool", truth),
    "f64": ("float", number),
    "u32": ("int", partial(whole, bits=32)),
    "u64": ("int", whole),
    "usize": ("int", whole),
    "String": ("str", text),
    "DeviceSpec": ("str", text),
    "Precision": ('Literal["f64", "f32"]', text),
    "Math": ('Literal["portable", "fast"]', text),
    "Rng": ('Literal["exact", "fast", "own"]', text),
    "Every": ('Literal["step", "pass", "trial"]', text),
    "NoiseMode": ('Literal["shared", "fresh"]', text),
    "DensityKind": ('Literal["auto", "closed-form", "numerical", "simulated"]', text),
    "Method": ('Literal["bfgs", "cma-es", "differential-evolution", "nelder-mead"]', text),
    "TimeUnit": ('Literal["s", "ms"]', text),
    "Bounds": ("tuple[float, float]", _arguments.bounds),
    "Columns": ("str | Sequence[str]", texts),
    "PortAndColumn": ("tuple[Any, str]", _arguments.response),
    "Label": ("object", lambda _, label: str(label)),
    "Labels": ("Sequence[object] | Mapping[Any, float]", _arguments.choices),
    "TimeWindow": ('tuple[float, float | None] | Literal["ignore"]', _arguments.window),
    "Levels": ("Sequence[object]", _arguments.levels),
    "Vec<String>": ("str | Iterable[str] | None", _arguments.conditions),
    "Vec<Filter>": ("str | Iterable[str] | None", _arguments.filters),
    ROW_CONDITIONS: ("str | Iterable[str] | ArrayLike | None", _arguments.conditions),
}


def _resolve(kind: str) -> tuple[str, Callable[[str, Any], object]]:
    """The annotation and the check of a type, which may be optional or a list of named values."""
    if kind.startswith("Option<"):
        annotation, check = _resolve(kind.removeprefix("Option<").removesuffix(">"))
        return f"{annotation} | None", partial(_arguments.optional, check=check)
    if kind.startswith("Vec<Named<"):
        annotation, check = _resolve(kind.removeprefix("Vec<Named<").removesuffix(">>"))
        return f"Mapping[Any, {annotation}] | None", partial(_arguments.pairs, check=check)
    return _TYPES[kind]


@dataclass(frozen=True)
class Option:
    """One declared option."""

    keyword: str
    kind: str
    default: object
    help: str
    annotation: str
    check: Callable[[str, Any], object]


Group = dict[str, Option]


def _group(name: str) -> Group:
    group = {}
    for declared in _DECLARED[name]:
        annotation, check = _resolve(declared["kind"])
        # An empty list or mapping is None in a signature.
        default = None if declared["default"] == [] else declared["default"]
        keyword, kind, about = declared["keyword"], declared["kind"], declared["help"]
        group[keyword] = Option(keyword, kind, default, about, annotation, check)
    return group


_DECLARED = _native.describe_options()
SETTINGS = _group("compiler") | _group("execution")
RUN = _group("trials") | _group("trace")
SWEEP = _group("trials") | _group("sweep")
PROBLEM = _group("problem")
SEARCH = _group("search")
SAMPLE = _group("sample")


def checked(group: Group, given: Mapping[str, object]) -> dict[str, Any]:
    """Every option of a group as a plain value: the one that is given, or else its default."""
    return {name: option.check(name, given.get(name, option.default)) for name, option in group.items()}


def refuse_unknown(function: str, given: Mapping[str, object], *groups: Group) -> None:
    """Raises what Python would for a keyword that a function does not have."""
    for name in given:
        if not any(name in group for group in groups):
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def takes(*groups: Group) -> Callable[[_Function], _Function]:
    """Shows declared options in a function's signature, in place of its `**options`, and in its docstring.

    Of two options with one keyword, the later group's counts. `python/tools/generate_keywords.py` writes the
    same options as a TypedDict, for editors.
    """
    options = {name: option for group in groups for name, option in group.items()}

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        further = [option for name, option in options.items() if name not in signature.parameters]
        keywords = [
            inspect.Parameter(
                option.keyword,
                inspect.Parameter.KEYWORD_ONLY,
                default=option.default,
                annotation=option.annotation,
            )
            for option in further
        ]
        described = (
            textwrap.fill(f"{name}: {option.help}", 100, initial_indent="    ", subsequent_indent=" " * 8)
            for name, option in options.items()
        )
        function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Options:", *described])
        vars(function).update(
            __signature__=signature.replace(parameters=[*own, *keywords]),
            _options=options,
            _keywords=further,
        )
        return function

    return decorate


def at_home(remote: _native._Record, device: str) -> _native._Record:
    """Some settings on another device, for a process that may lack the device that they name."""
    return {**remote, "device": device, "threads": None, "lanes": None, "shared_memory": True}
