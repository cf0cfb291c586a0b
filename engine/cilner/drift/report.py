"""The drift report: a version against its parent, type by type."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from cilner.data import Span
from cilner.documents.sampling import Passage
from cilner.drift.changes import OUTCOMES, Outcome
from cilner.drift.estimates import AuditReport, Estimate, Interval, Trend, judge_change
from cilner.drift.sample import Observation
from cilner.drift.scoring import Counts

MOST_UNCHECKED = 1 / 3


@dataclass(frozen=True, slots=True)
class Change:
    """One entity's fate. Its offsets are into the passage."""

    outcome: Outcome
    passage: Passage
    before: Span | None
    after: Span | None

    @property
    def label(self) -> str:
        """The old type that it counts for."""
        return next(span.label for span in (self.before, self.after) if span)

    @property
    def is_confirmed(self) -> bool:
        """Whether a person has marked what the new version finds."""
        marks = self.passage.content.undisputed
        return self.after is not None and any(mark.key == self.after.key for mark in marks)

    def to_json(self) -> dict[str, Any]:
        return {
            "document": self.passage.document_id,
            "offset": self.passage.start,
            "text": self.passage.content.text,
            "before": self.before and self.before.to_json(),
            "after": self.after and self.after.to_json(),
        }


@dataclass(frozen=True, slots=True)
class Score:
    """A score on held-out marks, with a 95% interval for its F1."""

    counts: Counts
    interval: Interval
    unchecked: int
    """The marks in text that was not checked for their type, where no false alarm counts."""

    @property
    def flatters(self) -> bool:
        return self.unchecked > MOST_UNCHECKED * self.counts.marks

    def to_json(self) -> dict[str, Any]:
        own = {"interval": list(self.interval), "unchecked_marks": self.unchecked}
        return self.counts.to_json() | own


@dataclass(frozen=True, slots=True)
class TypeDrift:
    label: str
    changes: Sequence[Change]
    before: Score | None
    after: Score | None
    change_interval: Interval | None

    @property
    def measure(self) -> Literal["f1", "agreement", "not measured"]:
        return "f1" if self.after else "agreement" if self.agreement is not None else "not measured"

    @property
    def outcomes(self) -> dict[Outcome, int]:
        counts = Counter(change.outcome for change in self.changes)
        return {outcome: counts[outcome] for outcome in OUTCOMES}

    @property
    def agreement(self) -> float | None:
        """F1 with the parent's entities as the truth, leaving out those taken over."""
        n = self.outcomes
        differing = n["lost"] + n["retyped"] + 2 * n["boundary_moved"] + n["newly_found"]
        return 2 * n["kept"] / (2 * n["kept"] + differing) if n["kept"] or differing else None

    @property
    def f1_change(self) -> float | None:
        return self.after.counts.f1 - self.before.counts.f1 if self.before and self.after else None

    @property
    def trend(self) -> Trend:
        """What the held-out marks show. Only those in checked text can show a change."""
        if not (self.after and self.change_interval) or self.after.flatters:
            return "too few marks to tell"
        return judge_change(self.change_interval, self.after.counts.marks)

    def to_json(self) -> dict[str, Any]:
        return {
            "measure": self.measure,
            "before": self.before and self.before.to_json(),
            "after": self.after and self.after.to_json(),
            "f1_change": _rounded(self.f1_change),
            "f1_change_interval": self.change_interval and list(self.change_interval),
            "trend": self.trend,
            "agreement": _rounded(self.agreement),
            **{str(outcome): count for outcome, count in self.outcomes.items()},
            "sentences": {
                outcome: [change.to_json() for change in self.changes if change.outcome == outcome]
                for outcome in OUTCOMES
            },
        }


@dataclass(frozen=True, slots=True)
class NewType:
    label: str
    found: int
    """How many entities the version finds in the sample."""
    score: Score | None

    def to_json(self) -> dict[str, Any]:
        return {"found": self.found, "score": self.score and self.score.to_json()}


@dataclass(frozen=True, slots=True)
class DriftReport:
    version: int
    parent: int | None
    types: Mapping[str, TypeDrift]
    """The old types."""
    overall: TypeDrift
    """All old types together."""
    new_types: Mapping[str, NewType]
    observations: Sequence[Observation]
    limit: float
    drifted: tuple[str, ...]
    """The types past the limit."""
    warnings: tuple[str, ...]
    leaps: tuple[str, ...] = ()
    """The types whose count of predictions leapt or collapsed, unexplained by marks."""
    notes: tuple[str, ...] = ()
    """Where the scores stand on other evidence than they seem to."""
    rules: int = 0
    """How many rules the project has. They have no part in the report."""
    audit: AuditReport | None = None
    """The estimates for the whole corpus, if the audit has read the version."""

    def estimate(self, label: str) -> Estimate | None:
        return self.audit.types.get(label) if self.audit else None

    @property
    def takeovers(self) -> list[Change]:
        return [change for change in self.overall.changes if change.outcome == "taken_over"]

    @property
    def held_out_passages(self) -> int:
        return sum(observation.passage.held_out for observation in self.observations)

    def to_json(self, *, sentences: bool = True) -> dict[str, Any]:
        def describe(drift: TypeDrift, with_sentences: bool) -> dict[str, Any]:
            return {k: v for k, v in drift.to_json().items() if with_sentences or k != "sentences"}

        return {
            "version": self.version,
            "parent": self.parent,
            "passages": len(self.observations),
            "held_out_passages": self.held_out_passages,
            "limit": self.limit,
            "drifted": list(self.drifted),
            "warnings": list(self.warnings),
            "leaps": list(self.leaps),
            "notes": list(self.notes),
            "includes_rules": False,
            "overall": describe(self.overall, False),
            "types": {label: describe(drift, sentences) for label, drift in self.types.items()},
            "new_types": {label: new.to_json() for label, new in self.new_types.items()},
            "audit": self.audit and self.audit.to_json(),
        }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
