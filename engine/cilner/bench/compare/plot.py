"""A table's rows step by step, as one SVG picture."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

from cilner.bench.compare.results import Step
from cilner.bench.compare.summary import SCORES, Line, Table, figure_of, percent

Measure = Callable[[Step], float | None]

PANELS_ACROSS = 3
PANEL_WIDTH, PANEL_HEIGHT = 250, 190
LEFT, TOP, GAP_ACROSS, GAP_DOWN = 50, 66, 60, 66
LEGEND_LINE, LEGEND_LETTER = 19, 7
# Okabe and Ito's colours, which people with any kind of colour vision can tell apart.
COLOURS = ("#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ("none", "7 3", "2 3", "9 3 2 3", "14 5")


def _score(name: str) -> Measure:
    return lambda step: percent(SCORES[name](step.scores)) if step.scores else None


PANELS: dict[str, Measure] = {
    "Micro-F1": _score("micro_f1"),
    "Macro-F1": _score("macro_f1"),
    "Task-level F1": _score("task_f1"),
    "F1 of the first task": _score("first_task_f1"),
    "Seconds an update": lambda step: step.seconds,
    "Peak memory, MB": lambda step: step.peak_mb,
}


@dataclass(frozen=True, slots=True)
class _Axes:
    steps: int
    ticks: Sequence[float]

    def x(self, step: int) -> float:
        return round(PANEL_WIDTH * (step + 0.3) / (self.steps - 0.4), 1)

    def y(self, value: float) -> float:
        return round(PANEL_HEIGHT * (1 - value / self.ticks[-1]), 1)


def draw(table: Table, title: str) -> str:
    width = LEFT + PANELS_ACROSS * (PANEL_WIDTH + GAP_ACROSS) - GAP_ACROSS // 2
    shapes = [f'<text x="{LEFT}" y="26" font-size="16" font-weight="bold">{escape(title)}</text>']
    for index, (name, measure) in enumerate(PANELS.items()):
        down, across = divmod(index, PANELS_ACROSS)
        x, y = LEFT + across * (PANEL_WIDTH + GAP_ACROSS), TOP + down * (PANEL_HEIGHT + GAP_DOWN)
        shapes += [f'<g transform="translate({x} {y})">', *_panel(table, name, measure), "</g>"]
    legend, bottom = _legend(table.lines, y + PANEL_HEIGHT + GAP_DOWN - 8, width - LEFT)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom}" '
            f'viewBox="0 0 {width} {bottom}" font-family="sans-serif" font-size="12" fill="#222">',
            f'<title>{escape(title)}</title><rect width="{width}" height="{bottom}" fill="white"/>',
            *shapes,
            *legend,
            "</svg>\n",
        ]
    )


def _panel(table: Table, name: str, measure: Measure) -> Iterator[str]:
    steps = table.setting.steps
    curves = [_curve(line, measure, steps) for line in table.lines]
    axes = _Axes(steps, _ticks(max((v for curve in curves for v in curve.values()), default=0)))
    yield f'<text y="-12" font-weight="bold">{name}</text>'
    for tick in axes.ticks:
        grey = "#e3e3e3" if tick else "#777"
        yield f'<path d="M0 {axes.y(tick)}h{PANEL_WIDTH}" stroke="{grey}"/>'
        yield f'<text x="-6" y="{axes.y(tick) + 4}" text-anchor="end">{tick:,g}</text>'
    for step in range(0, steps, math.ceil(steps / 12)):
        yield f'<text x="{axes.x(step)}" y="{PANEL_HEIGHT + 16}" text-anchor="middle">{step}</text>'
    yield f'<text x="{PANEL_WIDTH // 2}" y="{PANEL_HEIGHT + 31}" text-anchor="middle">step</text>'
    for index, curve in enumerate(curves):
        yield _stroke(index, [(axes.x(step), axes.y(value)) for step, value in curve.items()])


def _curve(line: Line, measure: Measure, steps: int) -> dict[int, float]:
    """The mean over the line's runs, at each step where any has the measure."""
    taken = [step for run in line.runs for step in run.steps]
    means = {n: figure_of(measure(s) for s in taken if s.number == n) for n in range(steps)}
    return {number: figure.mean for number, figure in means.items() if figure}


def _ticks(highest: float) -> list[float]:
    """Round numbers from 0 to the first that reaches `highest`, about five of them."""
    highest = highest or 1
    unit = 10 ** math.floor(math.log10(highest / 5))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if 6 * unit * factor >= highest)
    return [gap * count for count in range(math.ceil(highest / gap) + 1)]


def _stroke(index: int, points: Sequence[tuple[float, float]]) -> str:
    """A line with a dot at its end, so that a row with one point shows too."""
    if not points:
        return ""
    dash, colour = DASHES[index // len(COLOURS) % len(DASHES)], COLOURS[index % len(COLOURS)]
    return (
        f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}" fill="none" '
        f'stroke="{colour}" stroke-width="1.8" stroke-dasharray="{dash}"/>'
        f'<circle cx="{points[-1][0]}" cy="{points[-1][1]}" r="3" fill="{colour}"/>'
    )


def _legend(lines: Sequence[Line], top: int, width: int) -> tuple[list[str], int]:
    """By falling final micro-F1, as the lines end in the first panel. Also its lower edge."""
    ranked = sorted(enumerate(lines), key=lambda pair: -pair[1].figures["micro_f1"].mean)
    labels = [f"{line.figures['micro_f1'].mean:.1f} {line.label}" for _, line in ranked]
    column = 60 + LEGEND_LETTER * max(map(len, labels))
    depth = math.ceil(len(lines) / max(width // column, 1))
    shapes = []
    for place, ((index, line), label) in enumerate(zip(ranked, labels, strict=True)):
        x, y = LEFT + column * (place // depth), top + LEGEND_LINE * (place % depth)
        is_curve = len(line.runs[0].steps) > 1
        shapes.append(_stroke(index, [*[(x, y)] * is_curve, (x + 32, y)]))
        shapes.append(f'<text x="{x + 42}" y="{y + 4}">{escape(label)}</text>')
    return shapes, top + LEGEND_LINE * depth
