"""Writes `docs/reference/components.md` from `core/src/library`, and from `unsupported.md`.

After changing either, run `maturin develop` and then this script.
"""

import re
from collections import Counter
from pathlib import Path

from generate_library import Entry, prose

from psyforge._native import describe_library

TARGET = Path(__file__).parents[2] / "docs" / "reference" / "components.md"
UNSUPPORTED = Path(__file__).with_name("unsupported.md")

PREAMBLE = """\
<!-- Written by python/tools/generate_reference.py from core/src/library. Do not edit. -->

# Components

Each component is a table in a [model file](model-file.md), a builder in Rust and a class in Python,
with the same fields in all three. Every field is optional unless it is listed as required.\
"""

PLAIN_TYPES = {
    "bool": "true or false",
    "String": "text",
    "Count": "whole number",
    "Sizes": "sizes",
    "Numbers": "numbers",
    "Noise": "numbers or distributions",
    "Gain": "numbers or `ADAPTIVE`",
    "Parameters": "numbers by name",
}
FAMILY_TITLES = {"Node": "Mechanisms and compositions"}
# A field that so many members of a family declare alike is described once for all of them.
LEAST_SHARED = 3

Library = dict[str, Entry]


def source() -> str:
    """The text of `docs/reference/components.md`."""
    library: Library = describe_library()
    families = {name: entry for name, entry in library.items() if "members" in entry}
    members = {member for family in families.values() for member in family["members"]}
    parts = sorted(name for name, entry in library.items() if "fields" in entry and name not in members)
    order = sorted(families, key=lambda name: (name != "Node", name != "Function", name))
    sections, described = {}, set[str]()
    for name in order:
        sections[title(name)] = family(families[name]["members"], described, library)
        described.update(families[name]["members"])
    sections["Other parts"] = [block for name in parts for block in component(name, library, {})]
    sections["Keywords"] = [keywords(library)]
    sections["Unsupported"] = [UNSUPPORTED.read_text(encoding="utf-8").strip()]
    blocks = [PREAMBLE, " · ".join(link(heading, heading) for heading in sections)]
    for heading, contents in sections.items():
        blocks += [f"## {heading}", *contents]
    return "\n\n".join(blocks) + "\n"


def title(family_name: str) -> str:
    return FAMILY_TITLES.get(family_name, f"{family_name}s")


def link(text: str, heading: str) -> str:
    return f"[{text}](#{heading.lower().replace(' ', '-')})"


def family(every: list[str], described: set[str], library: Library) -> list[str]:
    members = [member for member in every if member not in described]
    rows = Counter(
        (field["name"], row(field, library))
        for member in members
        for field in library[member]["fields"]
        if not field["required"]
    )
    usual: dict[str, str] = {}
    for (name, text), count in rows.most_common():
        if count >= LEAST_SHARED:
            usual.setdefault(name, text)
    blocks = [", ".join(link(member, member) for member in every)]
    if usual:
        blocks += [
            "These common fields mean the same wherever they are listed below.",
            table([*usual.values()]),
        ]
    return blocks + [block for member in members for block in component(member, library, usual)]


def component(name: str, library: Library, usual: dict[str, str]) -> list[str]:
    fields = library[name]["fields"]
    required = [
        f"`{field['name']}` ({type_name(field['holds'], library)})" for field in fields if field["required"]
    ]
    rows = {field["name"]: row(field, library) for field in fields if not field["required"]}
    common = [f"`{field}`" for field, text in rows.items() if usual.get(field) == text]
    own = [text for field, text in rows.items() if usual.get(field) != text]
    lists = [
        f"{label}: {', '.join(names)}."
        for label, names in (("Required", required), ("Common", common))
        if names
    ]
    blocks = [f"### {name}", prose(library[name]["docs"]), " ".join(lists), table(own) if own else ""]
    return [block for block in blocks if block]


def row(field: Entry, library: Library) -> str:
    names = ", ".join(f"`{name}`" for name in (field["name"], field["alias"]) if name)
    return f"| {names} | {type_name(field['holds'], library)} | {cell(field['docs'])} |"


def table(rows: list[str], heading: str = "Field | Holds | Meaning") -> str:
    return "\n".join([f"| {heading} |", "| --- | --- | --- |", *rows])


def cell(docs: list[str]) -> str:
    return " ".join(prose(docs).split()).replace("|", "\\|")


def type_name(rust: str, library: Library) -> str:
    if listed := re.fullmatch("List<(.*)>", rust):
        return f"list of {type_name(listed[1], library)}"
    if rust not in library:
        return PLAIN_TYPES[rust]
    entry = library[rust]
    return link(rust, "Keywords" if "keywords" in entry else title(rust) if "members" in entry else rust)


def keywords(library: Library) -> str:
    rows = [
        f"| {name} | {', '.join(f'`{word}`' for word in entry['keywords'])} | {cell(entry['docs'])} |"
        for name, entry in sorted(library.items())
        if "keywords" in entry
    ]
    return table(rows, "Option | Keywords, in any letter case | Meaning")


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
