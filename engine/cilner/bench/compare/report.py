"""The tables as Markdown and as JSON, and the folder that holds them with their plots."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cilner.atomic import atomic_write
from cilner.bench.compare.results import Run, Step
from cilner.bench.compare.sequence import short_digest
from cilner.bench.compare.summary import (
    SCORES,
    MeanAndSpread,
    RowSummary,
    Table,
    mean_and_spread,
    percent,
)
from cilner.text.plural import plural

# Each figure's heading, and its decimal places.
COLUMNS = {
    "micro_f1": ("micro-F1", 1),
    "macro_f1": ("macro-F1", 1),
    "task_f1": ("task F1", 1),
    "first_task_f1": ("first task", 1),
    "of_joint": ("% of joint", 1),
    "forgetting": ("forgetting", 1),
    "relabel_precision": ("relabel P", 1),
    "relabel_recall": ("relabel R", 1),
    "seconds": ("seconds", 1),
    "growth": ("growth", 2),
    "peak_mb": ("peak MB", 0),
    "gpu_mb": ("GPU MB", 0),
}
_WITH_SPREAD = ("micro_f1", "macro_f1", "task_f1", "of_joint", "forgetting")

Measure = Callable[[Step], float | None]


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


def write_report(tables: Sequence[Table], folder: Path, *, plots: bool = True) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for table in tables:
        if plots and table.lines:
            _plot(table, folder / _plot_name(table))
    with atomic_write(folder / "report.md") as file:
        file.write(to_markdown(tables, plots=plots).encode(errors="replace"))


def to_markdown(tables: Iterable[Table], *, plots: bool = False) -> str:
    return "\n\n".join(block for table in tables for block in _blocks(table, plots)) + "\n"


def to_json(tables: Iterable[Table]) -> list[dict[str, Any]]:
    return [
        {
            **asdict(table.setting),
            "orders": table.orders,
            "rows": [
                {"row": line.label, "runs": len(line.runs)}
                | {name: asdict(figure) for name, figure in line.figures.items()}
                for line in table.lines
            ],
            "unfinished": [
                {"row": run.row, "seed": run.seed, "steps": run.steps_done, "error": run.error}
                for run in table.unfinished
            ],
        }
        for table in tables
    ]


def _blocks(table: Table, plots: bool) -> Iterator[str]:
    yield f"## {_plain(_title(table))}"
    yield _plain(_describe(table))
    if table.lines:
        yield _grid(table)
        if plots:
            yield f"![Each row, step by step]({_plot_name(table)})"
    if stopped := [run for run in table.unfinished if not run.error]:
        yield "\n".join(f"- Not finished: {_progress(run)}." for run in stopped)
    for run in table.unfinished:
        if run.error:
            yield f"Failed: {_progress(run)}."
            yield "\n".join(f"    {line}" for line in run.error.splitlines())


def _title(table: Table) -> str:
    noun = "order" if len(table.orders) == 1 else "mean of the orders"
    return f"{table.setting.corpus}, {noun} {', '.join(table.orders)}"


def _describe(table: Table) -> str:
    setting = table.setting
    size = f" of up to {plural(setting.sentences, 'sentence')}" if setting.sentences else ""
    sentences = [
        f"{plural(setting.steps, 'step')}{size} ({setting.protocol.title()})",
        f"Scored on {plural(setting.scored, 'sentence')} of {setting.test} "
        f"(Test-{setting.test_protocol.title()}{', nested' if setting.nested else ''})",
    ]
    runs = [run for line in table.lines for run in line.runs]
    for heading, names in (
        ("Models", {run.model for run in runs}),
        ("Run on", {step.machine for run in runs for step in run.steps}),
    ):
        if names:
            sentences.append(f"{heading}: {'; '.join(sorted(names))}")
    return ". ".join(sentences) + "."


def _grid(table: Table) -> str:
    names = [name for name in COLUMNS if any(name in line.figures for line in table.lines)]
    rows = [["row", "runs", *(COLUMNS[name][0] for name in names)]]
    for line in table.lines:
        cells = (_cell(name, line.figures.get(name)) for name in names)
        rows.append([_plain(line.label), str(len(line.runs)), *cells])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *(":".rjust(width, "-") for width in widths)])
    padded = ([label.ljust(first), *map(str.rjust, cells, widths)] for label, *cells in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def _cell(name: str, figure: MeanAndSpread | None) -> str:
    if figure is None:
        return ""
    mean = f"{figure.mean:,.{COLUMNS[name][1]}f}"
    has_spread = figure.spread is not None and name in _WITH_SPREAD
    return f"{mean} ± {figure.spread:.1f}" if has_spread else mean


def _progress(run: Run) -> str:
    return f"{_plain(run.row)}, seed {run.seed}, after {plural(run.steps_done, 'step')}"


def _plot(table: Table, path: Path) -> None:
    """The legend is by falling final micro-F1, as the curves end in the first panel."""
    from cilner.bench.plot import write_plot

    ranked = sorted(table.lines, key=lambda line: -line.figures["micro_f1"].mean)
    labelled = {f"{line.figures['micro_f1'].mean:.1f} {line.label}": line for line in ranked}
    panels = {
        name: {label: _curve(line, measure) for label, line in labelled.items()}
        for name, measure in PANELS.items()
    }
    write_plot(path, _title(table).encode(errors="replace").decode(), panels, "step")


def _curve(line: RowSummary, measure: Measure) -> dict[int, float]:
    """The mean over the row's runs, at each step where any has the measure."""
    steps = [step for run in line.runs for step in run.steps]
    numbers = sorted({step.number for step in steps})
    means = {n: mean_and_spread(measure(s) for s in steps if s.number == n) for n in numbers}
    return {number: figure.mean for number, figure in means.items() if figure}


def _plot_name(table: Table) -> str:
    orders = table.orders[0] if len(table.orders) == 1 else "mean"
    sequences = {run.sequence.digest for line in table.lines for run in line.runs}
    digest = short_digest([table.setting, *(sequences if len(table.orders) == 1 else ())])
    return re.sub(r"[^\w-]+", "-", f"{table.setting.corpus}-{orders}-{digest[:4]}") + ".svg"


def _plain(text: str) -> str:
    """A file's name must not become markup."""
    return re.sub(r"[\\|<>\[\]*`]", r"\\\g<0>", " ".join(text.split()))
