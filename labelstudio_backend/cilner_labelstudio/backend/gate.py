"""Whether a candidate may go live with nobody looking at it."""

from collections.abc import Iterator
from dataclasses import dataclass

from cilner import Project
from cilner.drift import FEWEST_MARKS, DriftReport, points


@dataclass(frozen=True, slots=True)
class Gate:
    is_on: bool = False
    drift_limit: float = 0.05
    least_f1: float = 0.7

    def objections(self, project: Project, number: int) -> list[str]:
        """Why the candidate must wait for a person. Empty if it need not."""
        if not self.is_on:
            return ["automatic acceptance is off"]
        accepted = project.versions.accepted
        vouched = [version for version in project.versions if version.accepted_by == "person"]
        if not accepted or not vouched:
            return ["no person has accepted a version to compare it with"]
        if accepted.number != project.versions[number].parent:
            return [f"version {accepted.number} was accepted while it trained"]
        report = project.drift(number, limit=self.drift_limit, audit=False)
        if objections := [*_drift(report), *self._new_types(report)]:
            return objections
        # Small steps, each within the limit, could add up to a long way.
        anchor = max(vouched, key=lambda v: (v.accepted_at, v is accepted, v.number)).number
        if anchor == accepted.number:
            return []
        overall = project.drift(number, against=anchor, limit=self.drift_limit, audit=False)
        return list(_drift(overall))

    def _new_types(self, report: DriftReport) -> Iterator[str]:
        for label, new in report.new_types.items():
            marks = new.score.counts.marks if new.score else 0
            if not new.score or marks < FEWEST_MARKS:
                yield f"{label} has too few held-out marks to score ({marks})"
            elif (f1 := new.score.counts.f1) < self.least_f1:
                yield f"{label} has an F1 of {points(f1)}, under {points(self.least_f1)}"


def _drift(report: DriftReport) -> Iterator[str]:
    against = f"against version {report.parent}"
    if unmeasured := [t.label for t in report.types.values() if t.measure == "not measured"]:
        yield f"the drift of {', '.join(unmeasured)} could not be measured {against}"
    if report.drifted:
        yield f"{', '.join(report.drifted)} drifted past the limit {against}"
    if report.leaps:
        yield f"the count of {', '.join(report.leaps)} leapt or collapsed {against}"
