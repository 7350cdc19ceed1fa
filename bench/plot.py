"""Draw the speed over TinySolver's, from the figures of `pytest bench --figures FILE`.

Usage: python bench/plot.py FILE docs/images/speed.png
"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

BARS = {"compiled ×, mean 4": "inside @njit", "`out=` ×": "from Python, with out="}


def main(figures: str, image: str) -> None:
    tables = json.loads(Path(figures).read_text())
    rows = next(rows for title, rows in tables.items() if "TinySolver" in title)
    del rows["geometric mean"]
    figure, places = Figure(figsize=(7, 4.2), layout="constrained"), np.arange(len(rows))
    axes = figure.subplots()
    for shift, (column, label) in zip((-0.2, 0.2), BARS.items(), strict=True):
        bars = axes.barh(places + shift, [row[column][0] for row in rows.values()], 0.4, label=label)
        axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=7)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(places, list(rows))
    axes.invert_yaxis()
    axes.set_xlabel("speed over that of tuned Ceres TinySolver, called from C++")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside upper center", ncols=2)
    figure.savefig(image, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
