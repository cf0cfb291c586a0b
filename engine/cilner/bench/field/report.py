"""The rounds as a table and a plot."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from statistics import fmean
from typing import Any

from cilner.bench.field.simulation import Round
from cilner.bench.plot import write_plot
from cilner.errors import InputError

PLOT_FORMATS = (".svg", ".png", ".pdf")
CURVES = {
    "new types": "f1",
    "suggestions": "suggestions_f1",
    "old types": "old_f1",
    "fine-tuned tagger": "peer_f1",
}


def tabulate(rounds: Sequence[Round]) -> list[dict[str, Any]]:
    """A row for each seed and round, and after several seeds, one for each round's mean."""
    rows = [asdict(own) for own in rounds]
    if len({own.seed for own in rounds}) > 1:
        rows += _means(rounds)
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def check_plot(path: Path | None) -> None:
    if path and path.suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"--plot {path}: end the name in one of {', '.join(PLOT_FORMATS)}.")


def draw(path: Path, title: str, rounds: Sequence[Round]) -> None:
    means = _means(rounds)
    curves = {
        label: {round(row["passages"]): row[name] for row in means}
        for label, name in CURVES.items()
        if means[0][name] is not None
    }
    panel = f"F1, on {means[0]['scored_marks']:.0f} marks of the new types"
    write_plot(path, title, {panel: curves}, "passages checked")


def _means(rounds: Sequence[Round]) -> list[dict[str, Any]]:
    means = []
    for number in sorted({own.round for own in rounds}):
        row: dict[str, Any] = {"seed": "mean", "round": number}
        for name in (field.name for field in fields(Round) if field.name not in row):
            values = [getattr(own, name) for own in rounds if own.round == number]
            row[name] = None if None in values else round(fmean(values), 1)
        means.append(row)
    return means
