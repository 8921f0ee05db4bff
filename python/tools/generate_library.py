"""Writes `psyforge/library.py` from the definitions in `core/src/library`.

After changing a definition, run `maturin develop` and then this script.
"""

import re
import textwrap
from pathlib import Path
from typing import Any

from psyforge._native import describe_library

TARGET = Path(__file__).parents[1] / "psyforge" / "library.py"
WIDTH = 110

PREAMBLE = '''\
# Written by python/tools/generate_library.py from core/src/library. Do not edit.
"""Every component that a model can be made of, under PsyNeuLink's names.

Each is a class whose arguments are its fields in a model file, and is also found in `psyforge` itself.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from psyforge._components import Component, Graph, Numbers, Reference
'''

ANNOTATIONS = {
    "bool": "bool",
    "String": "Reference",
    "Count": "int",
    "Sizes": "int | Sequence[int]",
    "Numbers": "Numbers",
    "Noise": "Numbers | Function | Sequence[float | Function]",
    "Duplicates": "bool | Duplicates",
    "Gain": 'Numbers | Literal["ADAPTIVE"]',
    "Parameters": "Mapping[str, Numbers]",
    "Function": "Function | type[Function]",
    "InputPort": "InputPort | str",
    "OutputPort": "OutputPort | str",
}
# Every other string in the library names a node, a port or a parameter.
PLAIN_TEXT = {"name", "expression", "setup", "update", "finished_when", "bound", "parameter"}

Entry = dict[str, Any]


def source() -> str:
    """The text of `psyforge/library.py`."""
    entries = dict(sorted(describe_library().items()))
    keywords, families, components = (
        {name: entry for name, entry in entries.items() if key in entry}
        for key in ("keywords", "members", "fields")
    )
    families_of: dict[str, list[str]] = {}
    for name, family in families.items():
        for member in family["members"]:
            families_of.setdefault(member, []).append(name)
    in_order = [*families_of, *(name for name in components if name not in families_of)]
    exported = "".join(f'    "{name}",\n' for name in sorted([*families, *components]))
    aliases = "\n".join(keyword_type(name, entry) for name, entry in keywords.items())
    classes = [
        *(family_class(name, entry) for name, entry in families.items()),
        *(component_class(name, components[name], families_of.get(name, []), entries) for name in in_order),
    ]
    return "\n\n\n".join([f"{PREAMBLE}\n__all__ = [\n{exported}]\n\n{aliases}", *classes]) + "\n"


def keyword_type(name: str, entry: Entry) -> str:
    keywords = "".join(f'    "{keyword}",\n' for keyword in entry["keywords"])
    return f'{name}: TypeAlias = Literal[\n{keywords}]\n"""{prose(entry["docs"])}"""'


def family_class(name: str, entry: Entry) -> str:
    named = "\n    name: str" if name == "Node" else ""
    return f'class {name}(Component):\n    """{prose(entry["docs"])}"""\n\n    __slots__ = (){named}'


def component_class(name: str, entry: Entry, families: list[str], entries: dict[str, Entry]) -> str:
    bases = [*(["Graph"] if name == "Composition" else []), *(families or ["Component"])]
    fields = [variant for field in entry["fields"] for variant in with_alias(field)]
    required = [f"{field['name']}: {annotation(field, entries)}" for field in fields if field["required"]]
    optional = [
        f"{field['name']}: {annotation(field, entries)} | None = None"
        for field in fields
        if not field["required"]
    ]
    declarations = [*required, *(["_: KW_ONLY", *optional] if optional else [])]
    body = "\n\n".join(filter(None, [docstring(entry["docs"], fields), "\n".join(declarations)]))
    heading = f"@dataclass(slots=True, repr=False, eq=False)\nclass {name}({', '.join(bases)}):"
    return f"{heading}\n{textwrap.indent(body, '    ')}"


def with_alias(field: Entry) -> list[Entry]:
    alias = {**field, "name": field["alias"], "docs": [f"Another name for `{field['name']}`."]}
    return [field, alias] if field["alias"] else [field]


def annotation(field: Entry, entries: dict[str, Entry]) -> str:
    return "str" if field["name"] in PLAIN_TEXT else python_type(field["holds"], entries)


def python_type(rust: str, entries: dict[str, Entry]) -> str:
    if listed := re.fullmatch("List<(.*)>", rust):
        return f"Sequence[{python_type(listed[1], entries)}]"
    return ANNOTATIONS.get(rust, rust) if rust in entries else ANNOTATIONS[rust]


def docstring(docs: list[str], fields: list[Entry]) -> str:
    paragraphs = [wrap(paragraph, "", "", margin=10) for paragraph in prose(docs).split("\n\n")]
    attributes = [
        wrap(f"{field['name']}: {prose(field['docs'])}", " " * 4, " " * 8, margin=4)
        for field in fields
        if field["docs"]
    ]
    text = "\n\n".join([*paragraphs, *(["\n".join(["Attributes:", *attributes])] if attributes else [])])
    return f'"""{text}\n"""' if "\n" in text else f'"""{text}"""'


def wrap(text: str, first_indent: str, indent: str, margin: int) -> str:
    return textwrap.fill(
        text, WIDTH - margin, initial_indent=first_indent, subsequent_indent=indent, break_on_hyphens=False
    )


def prose(lines: list[str]) -> str:
    """Rust's documentation, without its links."""
    text = "\n".join(line.strip() for line in lines)
    return re.sub(r"\[(`\w+`)\]", r"\1", re.sub(r"\[([^]]+)\]\((?:super|crate)::[\w:]+\)", r"\1", text))


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
