"""Describes each keyword behind a function's `**options`, from the TypedDict that annotates them.

The package adds those descriptions as it is imported, but the site is made from the source alone.
"""

import textwrap
from typing import Any

import griffe


class KeywordOptions(griffe.Extension):
    """Adds a section of keyword arguments to the docstring of each function with `Unpack[...Keywords]`."""

    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        annotation = func.parameters["options"].annotation if "options" in func.parameters else None
        if not isinstance(annotation, griffe.ExprSubscript) or annotation.canonical_name != "Unpack":
            return
        keywords = func.modules_collection[f"psyforge._keywords.{annotation.slice}"]
        entries = [
            f"{name} ({keyword.annotation}): {' '.join(keyword.docstring.value.split())}"
            for name, keyword in keywords.all_members.items()
        ]
        func.docstring = func.docstring or griffe.Docstring("", parent=func, parser="google")
        func.docstring.value += "\n\nKeyword Args:\n" + textwrap.indent("\n".join(entries), "    ")
