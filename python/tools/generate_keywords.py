"""Writes `psyforge/_keywords.py`, from which editors and type checkers learn the declared options.

After changing a `declare_options!` in Rust, run `maturin develop` and then this script.
"""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psyforge as pf

TARGET = Path(__file__).parents[1] / "psyforge" / "_keywords.py"

PREAMBLE = '''\
# Written by python/tools/generate_keywords.py from the options that Rust declares. Do not edit.
"""The keyword arguments of each function that takes declared options. Only type checkers import this."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike
'''

# Each TypedDict, with a function that takes it and the earlier one that it extends.
CLASSES: dict[str, tuple[Callable[..., Any], str | None]] = {
    "CompileKeywords": (pf.Model.compile, None),
    "SimulatorSweepKeywords": (pf.Simulator.sweep, None),
    "SweepKeywords": (pf.Model.sweep, "SimulatorSweepKeywords"),
    "LikelihoodKeywords": (pf.Likelihood.__init__, None),
    "FitKeywords": (pf.fit, "LikelihoodKeywords"),
    "SampleKeywords": (pf.sample, "LikelihoodKeywords"),
}


def typed_dict(name: str) -> str:
    function, base = CLASSES[name]
    inherited = vars(CLASSES[base][0])["_keywords"] if base else []
    lines = [f"class {name}({base or 'TypedDict'}, total=False):"]
    for option in vars(function)["_keywords"]:
        if option not in inherited:
            default = "" if option.default is None else f" The default is `{option.default!r}`."
            about = textwrap.wrap(f'"""{option.help}{default}"""', 100, break_on_hyphens=False)
            lines += [f"    {line}" for line in (f"{option.keyword}: {option.annotation}", *about)]
    return "\n".join(lines) + "\n"


def source() -> str:
    """The text of `_keywords.py`."""
    return "\n\n".join([PREAMBLE, *map(typed_dict, CLASSES)])


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
