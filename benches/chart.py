"""Draws the first table of `docs/internals/performance.md` to `docs/pictures/speed.png`."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def ratios(cell: str) -> list[float]:
    return [float(number.replace(",", "")) for number in re.findall(r"\d[\d,.]*", cell)]


def main() -> None:
    blocks = (DOCS / "internals/performance.md").read_text(encoding="utf-8").split("\n\n")
    table = next(block for block in blocks if block.startswith("|"))
    rows = [
        [cell.strip() for cell in line.replace("`", "").split("|")[1:-1]] for line in table.splitlines()[2:]
    ]
    figure = Figure(figsize=(10, 0.36 * len(rows) + 1), layout="constrained")
    axes = figure.subplots()
    for place, (_, _, target, measured) in enumerate(rows):
        found = ratios(measured)
        is_met = min(found) >= ratios(target)[0]
        (span,) = axes.plot(found, [place] * len(found), "o-", color="C0" if is_met else "C1", linewidth=3)
        axes.plot(ratios(target), [place], "|", color="black", markersize=14, label="target")
        span.set_label("met" if is_met else "missed, in whole or in part")
        axes.annotate(measured, (max(*found, *ratios(target)), place), (9, -3), textcoords="offset points")
    legend = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
    axes.legend(legend.values(), legend, loc="upper right")
    axes.set_yticks(range(len(rows)), [f"{job} / {peer}" for job, peer, *_ in rows])
    axes.set(xscale="log", xlim=(0.03, 4e5), ylim=(len(rows) - 0.5, -0.5), xlabel="times as fast as the peer")
    axes.grid(axis="x", alpha=0.3)
    figure.savefig(DOCS / "pictures/speed.png", dpi=110)


if __name__ == "__main__":
    main()
