"""What other thresholds would do to a type: by the audit, or else on held-out marks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cilner import Project, Span
from cilner.audit import Curve
from cilner.drift import SCORE_FLOOR, Change, Counts, DriftReport, Observation, count_matches
from cilner.model import Tagger
from cilner_desktop.state.drifting import Mistakes


@dataclass(frozen=True, slots=True)
class Point:
    threshold: float
    precision: float | None
    """None where nothing is predicted."""
    recall: float
    f1: float
    marks: int


class Trade:
    """One type at each threshold, with the other types left as they are."""

    def __init__(self, project: Project, report: DriftReport, label: str) -> None:
        self.report, self.label = report, label
        manifest = project.versions.bundle(project.versions[report.version]).manifest
        self._decoder, self._ancestors = Tagger(manifest, None), manifest.ancestors
        self.threshold = self._decoder.thresholds[label]
        self.curve: Curve | None = None
        if report.estimate(label):
            self.curve = project.audit.curve(label, version=report.version)
            self.points = [
                Point(e.threshold, e.precision if e.predicted else None, e.recall, e.f1, e.marks)
                for e in self.curve.points
            ]
        else:
            steps = (percent / 100 for percent in range(round(100 * SCORE_FLOOR), 100))
            self.points = self._on_held_out(sorted({self.threshold, *steps}))

    def index(self, threshold: float) -> int:
        return [point.threshold for point in self.points].index(threshold)

    def mistakes(self, threshold: float) -> Mistakes:
        changes = []
        for observation in self._held_out():
            passage, marks = observation.passage, observation.passage.content.undisputed
            found = self._decode(observation, threshold)
            for span in (span for span in found if span.label == self.label):
                if self._count(observation, [span]).spurious:
                    changes.append(Change("newly_found", passage, None, span))
            keys = {span.key for span in found}
            missed = (s for s in marks if s.label == self.label and s.key not in keys)
            changes += [Change("lost", passage, span, None) for span in missed]
        return Mistakes(f"{self.label}: held-out mistakes at {threshold:g}", self.report, changes)

    def _on_held_out(self, thresholds: Sequence[float]) -> list[Point]:
        totals = [Counts()] * len(thresholds)
        for observation in self._held_out():
            scores = [s.score or 0 for s in observation.candidates if s.label == self.label]
            passing, counts = -1, Counts()
            for index, threshold in enumerate(thresholds):
                if passing != (passing := sum(score >= threshold for score in scores)):
                    counts = self._count(observation, self._decode(observation, threshold))
                if counts.marks or counts.spurious:
                    totals[index] += counts
        return [
            Point(at, c.precision if c.right + c.spurious else None, c.recall, c.f1, c.marks)
            for at, c in zip(thresholds, totals, strict=True)
        ]

    def _held_out(self) -> Iterable[Observation]:
        return (seen for seen in self.report.observations if seen.passage.held_out)

    def _decode(self, observation: Observation, threshold: float) -> list[Span]:
        self._decoder.thresholds[self.label] = threshold
        return self._decoder.decode(observation.candidates)

    def _count(self, observation: Observation, found: list[Span]) -> Counts:
        counts = count_matches(observation.passage.content, found, [self.label], self._ancestors)
        return counts.get(self.label, Counts())
