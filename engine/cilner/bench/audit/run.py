"""From a corpus's predictions to the benchmark's table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from cilner.bench.audit.cases import cases
from cilner.bench.audit.predictions import Predicted
from cilner.bench.audit.simulation import Simulation, Trial
from cilner.progress import OnProgress, Stage


def simulate(
    predicted: Predicted, passages: int, draws: int, seed: int, on_progress: OnProgress
) -> list[Trial]:
    """`draws` audits of each type."""
    stage = Stage(on_progress, "Auditing", draws * len(predicted.manifests[0].labels))
    rng = np.random.default_rng(seed)
    trials: list[Trial] = []
    for case in cases(predicted):
        simulation = Simulation(case, passages)
        for _ in range(draws):
            trials += simulation.run(rng)
            stage.advance()
    return trials


def tabulate(trials: Iterable[Trial]) -> list[dict[str, Any]]:
    """A row for each scenario. Errors and widths are in points of F1."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.scenario].append(trial)
    return [
        {
            "scenario": scenario,
            "trials": len(own),
            "mean error": _percent([t.error and abs(t.error) for t in own]),
            "bias": _percent([t.error for t in own]),
            "width": _percent([t.width for t in own]),
            "holds %": _percent([t.holds for t in own]),
        }
        for scenario, own in groups.items()
    ]


def _percent(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(100 * fmean(known), 1) if known else None
