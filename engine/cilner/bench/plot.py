"""Line charts for the benchmarks' reports."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from cilner.atomic import atomic_write

Curves = Mapping[str, Mapping[int, float]]
"""For each label of the legend, the y at each x."""

COLUMNS = 3
# Okabe and Ito's colours, which people with any kind of colour vision can tell apart.
COLOURS = ("#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":", "-."]) * cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e3e3e3",
    # Labels hold the names of files and types, which must stay text.
    "text.parse_math": False,
    "svg.fonttype": "none",
}


def write_plot(path: Path, title: str, panels: Mapping[str, Curves], x_label: str) -> None:
    """A chart for each panel, in the format that the extension names, such as .svg or .png.

    The panels share one legend, so each lists the same labels in the same order.
    """
    labels = list(next(iter(panels.values())))
    columns = min(len(panels), COLUMNS)
    rows = math.ceil(len(panels) / columns)
    height = 2.7 * rows + 0.25 * math.ceil(len(labels) / columns) + 0.5
    with matplotlib.rc_context(_STYLE):
        figure = Figure((3.6 * columns + 0.6, height), layout="constrained")
        figure.suptitle(title, fontweight="bold")
        for number, (name, curves) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(rows, columns, number, title=name, xlabel=x_label)
            for curve in curves.values():
                axes.plot([*curve], [*curve.values()], marker="o", markersize=3)
            axes.set_ylim(0, 1.05 * max(axes.dataLim.ymax, 1))
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        figure.legend(axes.lines, labels, loc="outside lower left", ncols=columns, frameon=False)
        with atomic_write(path) as file:
            figure.savefig(file, format=path.suffix[1:])
