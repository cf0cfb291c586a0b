"""Precision, recall and F1 that honour what a text was checked for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from cilner.data import Document, Span
from cilner.drift.estimates import AuditReport
from cilner.model.decode import Ancestors


@dataclass(frozen=True, slots=True)
class Counts:
    """An entity is right if its start, end and type all match a mark."""

    right: int = 0
    spurious: int = 0
    missed: int = 0

    def __add__(self, other: Self) -> "Counts":
        return Counts(
            self.right + other.right, self.spurious + other.spurious, self.missed + other.missed
        )

    @property
    def marks(self) -> int:
        return self.right + self.missed

    @property
    def precision(self) -> float:
        return self.right / max(self.right + self.spurious, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.marks, 1)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(2 * self.right + self.spurious + self.missed, 1)

    def to_json(self) -> dict[str, Any]:
        names = ("precision", "recall", "f1", "marks", "right", "spurious", "missed")
        return {name: round(getattr(self, name), 4) for name in names}


@dataclass(frozen=True, slots=True)
class Evaluation:
    version: int
    documents: int
    types: Mapping[str, Counts]
    not_measured: tuple[str, ...]
    """The version's types that the text neither has a mark of nor draws a wrong guess of."""
    unknown: tuple[str, ...]
    """Types that are marked in the text, and that the version does not have."""
    rules: int = 0
    """How many of the project's rules were applied."""
    audit: AuditReport | None = None
    """Beside scores on held-out documents, the estimates for the whole corpus."""

    @property
    def micro(self) -> Counts:
        return sum(self.types.values(), Counts())

    @property
    def macro_f1(self) -> float:
        scores = [counts.f1 for counts in self.types.values() if counts.marks]
        return sum(scores) / max(len(scores), 1)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": self.version,
            "documents": self.documents,
            "micro": self.micro.to_json(),
            "macro_f1": round(self.macro_f1, 4),
            "types": {label: counts.to_json() for label, counts in self.types.items()},
            "not_measured": list(self.not_measured),
            "unknown": list(self.unknown),
            "includes_rules": bool(self.rules),
            "audit": self.audit and self.audit.to_json(),
        }


def count_matches(
    document: Document, predicted: Iterable[Span], labels: Collection[str], ancestors: Ancestors
) -> dict[str, Counts]:
    """One document's counts by type. A guess is wrong only where a person has ruled it out."""

    def with_ancestors(spans: Iterable[Span]) -> set[Span]:
        return {
            Span(span.start, span.end, label)
            for span in spans
            for label in (span.label, *ancestors.get(span.label, ()))
            if label in labels
        }

    marked, guessed = with_ancestors(document.undisputed), with_ancestors(predicted)
    rejected = set(document.rejected)
    counts: defaultdict[str, Counts] = defaultdict(Counts)
    for span in marked:
        counts[span.label] += Counts(right=1) if span in guessed else Counts(missed=1)
    for span in guessed - marked:
        if span in rejected or (document.is_checked(span) and not document.is_unsure(span)):
            counts[span.label] += Counts(spurious=1)
    return counts


def count_agreement(expected: Iterable[Iterable[Span]], found: Iterable[Iterable[Span]]) -> Counts:
    """One tagger's entities in some texts, with another's in the same texts as the marks."""
    one, other = (
        {(number, span.key) for number, spans in enumerate(side) for span in spans}
        for side in (expected, found)
    )
    return Counts(len(one & other), len(other - one), len(one - other))


def evaluate(
    version: int,
    pairs: Iterable[tuple[Document, Iterable[Span]]],
    labels: Collection[str],
    ancestors: Ancestors,
) -> Evaluation:
    totals: defaultdict[str, Counts] = defaultdict(Counts)
    marked_labels: set[str] = set()
    documents = 0
    for document, predicted in pairs:
        documents += 1
        marked_labels.update(span.label for span in document.undisputed)
        for label, counts in count_matches(document, predicted, labels, ancestors).items():
            totals[label] += counts
    return Evaluation(
        version,
        documents,
        {label: totals[label] for label in labels if label in totals},
        tuple(label for label in labels if label not in totals),
        tuple(sorted(marked_labels.difference(labels))),
    )
