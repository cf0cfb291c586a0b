"""What another threshold would do to a type, by the audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cilner.audit.estimator import Sample, estimate
from cilner.audit.evidence import LOWEST_THRESHOLD, Evidence, Findings
from cilner.audit.summary import summarise
from cilner.drift.estimates import Estimate
from cilner.drift.wording import points
from cilner.errors import InputError

Measure = Literal["precision", "recall"]

# Adopted models are sure of nearly everything, so the steps are finer at the top.
THRESHOLDS = [*(n / 100 for n in range(round(100 * LOWEST_THRESHOLD), 100)), 0.995, 0.999]
# "At least" is met where it is this likely.
ASSURANCE = 0.9


@dataclass(frozen=True, slots=True)
class Curve:
    """A type's estimates at each threshold, lowest first, with the other types left as they are."""

    label: str
    threshold: float
    """The version's own."""
    points: Sequence[Estimate]
    assured: dict[Measure, Sequence[float]]
    """At each point, the precision and recall that are reached with probability `ASSURANCE`."""

    def best(self) -> Estimate:
        """The point with the highest F1, or among equals the nearest to the version's own."""
        return max(
            self.points, key=lambda point: (point.f1, -abs(point.threshold - self.threshold))
        )

    def at_least(self, measure: Measure, share: float) -> Estimate:
        """The point likely to reach a precision or recall that gives up least of the other."""
        pairs = list(zip(self.points, self.assured[measure], strict=True))
        if meeting := [point for point, assured in pairs if assured >= share]:
            return meeting[0 if measure == "precision" else -1]
        point, assured = max(pairs, key=lambda pair: pair[1])
        raise InputError(
            f"No threshold is likely to give {self.label} a {measure} of {points(share)}. The "
            f"audit's {point.marks} marks assure at most {points(assured)}, at "
            f"{point.threshold:g}. Ask for less, audit more passages, or mark more and update."
        )


def trace_curve(
    label: str, threshold: float, evidence: Evidence, sample: Sample, findings: Findings
) -> Curve:
    thresholds = sorted({threshold, *THRESHOLDS})
    selections = evidence.of_kind | (evidence.score >= np.array(thresholds)[:, None])
    posterior = estimate(evidence, sample, findings, selections)
    precision, recall = (
        np.quantile(shares, 1 - ASSURANCE, axis=1).tolist()
        for shares in (posterior.precision, posterior.recall)
    )
    return Curve(
        label,
        threshold,
        [summarise(label, at, posterior, findings, row) for row, at in enumerate(thresholds)],
        {"precision": precision, "recall": recall},
    )
