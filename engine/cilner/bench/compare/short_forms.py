"""Two short forms of the comparison: one row over many steps, and a few over two."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cilner.bench.compare.benchmark import Benchmark
from cilner.bench.compare.corpus import Corpus
from cilner.bench.compare.metrics import first_task_f1, macro_f1, micro_f1, task_f1
from cilner.bench.compare.options import Options
from cilner.bench.compare.orders import OWN, find_orders
from cilner.bench.compare.progress import require_finished, run_with_progress
from cilner.bench.compare.results import Run, Step
from cilner.bench.compare.rows import JOINT, Row
from cilner.data import Document
from cilner.errors import InputError


def many_steps(
    folder: Path, work: Path, memory: str, seed: int, options: Options
) -> list[dict[str, Any]]:
    """A record for each step of the default method. The last one has the scores."""
    sequence = Corpus(folder).sequence(OWN, find_orders(OWN, folder)[OWN])
    runs = run_with_progress(
        Benchmark([sequence], [f"default:{memory}"], [seed], options, work), work
    )
    require_finished(runs)
    records = [{"step": step.number, **_cost(step)} for step in runs[0].steps]
    scores = runs[0].steps[-1].scores or ()
    measures = {"micro_f1": micro_f1, "first_step_f1": first_task_f1, "macro_f1": macro_f1}
    records[-1] |= {name: _points(measure(scores)) for name, measure in measures.items()}
    return records


def two_steps(
    corpus: Corpus,
    work: Path,
    labels: Sequence[str] | None,
    rows: Iterable[str],
    seed: int,
    options: Options,
) -> list[Run]:
    """Learns half the types from half of the text, and then the rest from the other half."""
    documents = corpus.learnable
    labels = tuple(dict.fromkeys(labels or _commonest_types(documents)))
    if len(labels) < 2:
        raise InputError(f"{corpus.train}: two steps need two types or more. Check it and --types.")
    old, half = len(labels) // 2, len(documents) // 2
    tasks, steps = (labels[:old], labels[old:]), [documents[:half], documents[half:]]
    sequence = corpus.sequence_of("halves", tasks, steps)
    return run_with_progress(Benchmark([sequence], [*rows, JOINT], [seed], options, work), work)


def old_and_new(runs: Iterable[Run]) -> Iterator[dict[str, Any]]:
    """A record for each step of two-step runs. Rows that differ only in memory share the first."""
    shown = set()
    for run in runs:
        row = Row.parse(run.row)
        method = str(replace(row, memory=None))
        prefix = "" if method == "default" else f"{method}: "
        second = f"second step, memory {row.memory}" if row.memory else "second step"
        for step in run.steps:
            name = prefix + ("first step", second)[step.number]
            if name not in shown:
                shown.add(name)
                scores = step.scores or ()
                yield {
                    "run": "all types at once" if run.row == JOINT else name,
                    "old_f1": _points(task_f1(scores[:1])),
                    "new_f1": _points(task_f1(scores[1:])),
                    "f1": _points(micro_f1(scores)),
                    **_cost(step),
                }


def _commonest_types(documents: Iterable[Document]) -> list[str]:
    """Six types, dealt in turn to the two steps. The catch-all "misc" is no type to add."""
    counts = Counter(span.label for d in documents for span in d.spans if span.label != "misc")
    ranked = [label for label, _ in counts.most_common(6)]
    return ranked[::2] + ranked[1::2]


def _cost(step: Step) -> dict[str, Any]:
    return {"version": step.version, "seconds": round(step.seconds), "peak_mb": step.peak_mb}


def _points(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 1)
