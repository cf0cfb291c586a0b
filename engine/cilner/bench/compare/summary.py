"""From runs to the figures of a table: each row's mean and spread."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import TypeVar

from cilner.bench.compare import metrics
from cilner.bench.compare.results import Run
from cilner.bench.compare.rows import JOINT_ROWS, SPACY_ROWS
from cilner.bench.compare.sequence import Setting

Key = TypeVar("Key", bound=Hashable)

SCORES: dict[str, Callable[[metrics.Scores], float | None]] = {
    "micro_f1": metrics.micro_f1,
    "macro_f1": metrics.macro_f1,
    "task_f1": metrics.task_f1,
    "first_task_f1": metrics.first_task_f1,
}
# Growth is measured from this step, counted from 0. By then there is earlier text to replay.
SETTLED_STEP = 2


@dataclass(frozen=True, slots=True)
class MeanAndSpread:
    mean: float
    spread: float | None
    """The sample standard deviation. One run has none."""


@dataclass(frozen=True, slots=True)
class RowSummary:
    """One row's finished runs."""

    label: str
    runs: Sequence[Run]
    figures: dict[str, MeanAndSpread]


@dataclass(frozen=True, slots=True)
class Table:
    """The runs on one order, or those of the rows that finished every order of a setting."""

    setting: Setting
    orders: Sequence[str]
    lines: Sequence[RowSummary]
    unfinished: Sequence[Run]

    def only(self, rows: Sequence[str]) -> "Table":
        """These rows, in this order."""
        lines = [line for row in rows for line in self.lines if line.runs[0].row == row]
        return replace(self, lines=lines, unfinished=[r for r in self.unfinished if r.row in rows])


def summarise(runs: Iterable[Run]) -> Iterator[Table]:
    for setting, alike in _grouped(runs, lambda run: run.sequence.setting).items():
        by_sequence = _grouped(alike, lambda run: run.sequence)
        lines = _lines([run for run in alike if run.finished], len(by_sequence))
        if len(by_sequence) > 1 and lines:
            yield Table(setting, [sequence.order for sequence in by_sequence], lines, [])
        for sequence, own in by_sequence.items():
            lines = _lines([run for run in own if run.finished], 1)
            yield Table(setting, [sequence.order], lines, [run for run in own if not run.finished])


def _lines(runs: Sequence[Run], sequences: int) -> list[RowSummary]:
    encoders = {run.model for run in runs if run.row not in SPACY_ROWS}
    lines = []
    for (row, model), own in _grouped(runs, lambda run: (run.row, run.model)).items():
        if len({run.sequence for run in own}) == sequences:
            label = f"{row} ({model})" if len(encoders) > 1 or row in SPACY_ROWS else row
            measured = [_measure(run, runs) for run in own]
            figures = {name: mean_and_spread(m[name] for m in measured) for name in measured[0]}
            lines.append(RowSummary(label, own, {name: f for name, f in figures.items() if f}))
    return lines


def mean_and_spread(values: Iterable[float | None]) -> MeanAndSpread | None:
    if known := [value for value in values if value is not None]:
        return MeanAndSpread(fmean(known), stdev(known) if len(known) > 1 else None)
    return None


def percent(share: float | None) -> float | None:
    return None if share is None else 100 * share


def _measure(run: Run, others: Iterable[Run]) -> dict[str, float | None]:
    history = [step.scores for step in run.steps if step.scores]
    bound = _upper_bound(run, others)
    shares = {
        **{name: score(history[-1]) for name, score in SCORES.items()},
        "of_joint": metrics.micro_f1(history[-1]) / bound if bound else None,
        "forgetting": metrics.forgetting(history),
    }
    for index, unit in enumerate(("relabel", "relabel_word")):
        counts = metrics.pooled(step.relabeled[index] for step in run.steps if step.relabeled)
        guessed = counts.right + counts.spurious
        shares[f"{unit}_precision"] = counts.precision if guessed else None
        shares[f"{unit}_recall"] = counts.recall if guessed and counts.marks else None
    seconds = [step.seconds for step in run.steps]
    settled = seconds[SETTLED_STEP] if len(seconds) > SETTLED_STEP + 1 else None
    return {name: percent(share) for name, share in shares.items()} | {
        "seconds": fmean(seconds),
        "cpu_seconds": fmean(step.cpu_seconds or 0 for step in run.steps) or None,
        "growth": seconds[-1] / settled if settled else None,
        "peak_mb": max(step.peak_mb or 0 for step in run.steps) or None,
        "gpu_mb": max(step.gpu_mb or 0 for step in run.steps) or None,
    }


def _upper_bound(run: Run, others: Iterable[Run]) -> float | None:
    """The final micro-F1 of `joint` on the same sequence and encoder, over all its seeds."""
    bound = mean_and_spread(
        metrics.micro_f1(other.steps[-1].scores or ())
        for other in others
        if other.row in JOINT_ROWS
        and other.sequence == run.sequence
        and (other.model == run.model or run.row in SPACY_ROWS)
    )
    return bound.mean if bound else None


def _grouped(runs: Iterable[Run], key: Callable[[Run], Key]) -> dict[Key, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return groups
