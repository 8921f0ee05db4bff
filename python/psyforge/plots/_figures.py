"""Draws the engine's figures with matplotlib, which is optional and so is imported on first use."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from psyforge.errors import Error

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
except ImportError as error:
    raise Error("pictures need matplotlib: pip install matplotlib") from error

# In inches, about the height of a line of text and the width of a character of the key.
_LINE = 0.2
_CHARACTER = 0.07


def draw(figure: dict[str, Any]) -> Figure:
    """A figure of pyplot's, in the caller's style."""
    panels = figure["panels"]
    rows = 2 if len(panels) == 4 else max(1, math.ceil(len(panels) / 4))
    columns = max(1, math.ceil(len(panels) / rows))
    width, height = {1: (5.6, 3.8), 2: (4.8, 3.4)}.get(columns, (3.4, 2.7))
    height += _LINE * max((panel["title"].count("\n") for panel in panels), default=0)
    key_columns = _key_columns(figure["key"], columns * width)
    lines = figure["title"].count("\n") + 2 + math.ceil(len(figure["key"]) / key_columns)
    drawn = pyplot.figure(figsize=(columns * width, rows * height + _LINE * lines), layout="constrained")
    drawn.suptitle(_literal(figure["title"]), fontsize="medium")
    for position, panel in enumerate(panels, 1):
        _draw_panel(drawn.add_subplot(rows, columns, position), panel)
    if figure["key"]:
        samples = [
            Line2D([], [], color="none" if colour is None else f"C{colour}") for _, colour in figure["key"]
        ]
        labels = [_literal(label) for label, _ in figure["key"]]
        drawn.legend(
            samples, labels, loc="outside lower center", ncols=key_columns, frameon=False, fontsize="small"
        )
    return drawn


def _key_columns(key: list[tuple[str, int | None]], inches: float) -> int:
    """As many as fit. A key that has plain text among its colours is read line by line."""
    if not key or any(colour is None for _, colour in key):
        return 1
    return max(1, min(len(key), int(inches / (_CHARACTER * max(len(label) for label, _ in key) + 0.6))))


def _draw_panel(axes: Axes, panel: dict[str, Any]) -> None:
    axes.set_title(_literal(panel["title"]), fontsize="medium")
    axes.set(xlabel=_literal(panel["x_label"]), ylabel=_literal(panel["y_label"]))
    if heat := panel["heat"]:
        values = np.array(heat["values"]).reshape(len(heat["x"]) - 1, len(heat["y"]) - 1)
        axes.figure.colorbar(axes.pcolormesh(heat["x"], heat["y"], values.T), ax=axes)
        return
    axes.spines[["top", "right"]].set_visible(False)
    for series in panel["series"]:
        _draw_series(axes, series)
    if span := panel["span"]:
        axes.update_datalim(np.transpose(span))
        axes.autoscale_view()
    if categories := panel["categories"]:
        axes.set_xticks(range(len(categories)), map(_literal, categories))
        axes.set_xlim(-0.5, len(categories) - 0.5)
    if any(series["label"] for series in panel["series"]):
        axes.legend(frameon=False, fontsize="small")


def _draw_series(axes: Axes, series: dict[str, Any]) -> None:
    x, y = np.array(series["x"]), np.array(series["y"])
    look: dict[str, Any] = {"color": f"C{series['colour']}", "label": _literal(series["label"]) or None}
    match series["style"]:
        case "line":
            axes.plot(x, y, linewidth=1 if len(x) > 120 else None, **look)
        case "guide":
            axes.plot(x, y, linewidth=1, linestyle="--", **look)
        case "dots":
            errors = np.array(series["error"]) if series["error"] else None
            axes.errorbar(x, y, errors, fmt="o", markersize=4, linewidth=1, **look)
        case "rings":
            axes.plot(x, y, "o", markersize=6, fillstyle="none", **look)
        case "bars":
            # Each bar is an object of its own, which takes time to make.
            axes.bar(x[y != 0], y[y != 0], width=x[1] - x[0], alpha=0.3, linewidth=0, **look)
            axes.use_sticky_edges = False


def _literal(text: str) -> str:
    """Between dollar signs, matplotlib would read a name as a formula."""
    return text.replace("$", r"\$")
