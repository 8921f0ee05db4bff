"""A model's picture in a notebook."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from html import escape
from typing import Any

# Graphviz can take minutes over a large graph, and nobody asked for the picture in so many words.
_PATIENCE_SECONDS = 10


def drawing(dot: str, document: dict[str, Any]) -> dict[str, str]:
    """A MIME bundle: the graph as Graphviz draws it, or else an outline of the model."""
    try:
        drawn = subprocess.run(
            ["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True, timeout=_PATIENCE_SECONDS
        )
    except FileNotFoundError:
        excuse = "Install Graphviz to see this model as a graph."
    except (OSError, subprocess.SubprocessError):
        excuse = "Graphviz did not draw this model; Model.to_dot() gives its graph."
    else:
        return {"image/svg+xml": drawn.stdout.decode()}
    outline = "\n".join([document["name"], *_outline(document, "  ")])
    return {"text/html": f"<pre>{escape(outline)}</pre><small>{excuse}</small>"}


def _outline(composition: dict[str, Any], indent: str) -> Iterator[str]:
    for node in _listed(composition, "nodes"):
        yield f"{indent}{node['name']} ({node['type']})"
        yield from _outline(node, indent + "  ")
    for controller in _listed(composition, "controller"):
        yield f"{indent}{controller['name']} (controller)"
    for projection in _listed(composition, "projections"):
        yield f"{indent}{projection['sender']} → {projection['receiver']}"


def _listed(table: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """A list of one may be written as its only item."""
    items = table.get(key, [])
    return items if isinstance(items, list) else [items]
