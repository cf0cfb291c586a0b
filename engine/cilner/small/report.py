"""What was measured of a small export."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from cilner.drift.scoring import Counts
from cilner.messages import Message, Remedy
from cilner.small import LEAST_AGREEMENT
from cilner.text.plural import plural

FEWEST_ENTITIES = 10
"""An agreement on fewer says next to nothing."""
GOOD_AGREEMENT = 85.0
"""Under this, there is a warning."""
TRIAL_SHARE = 1 / 4
# Past this, two points of a learning curve say little.
STEEPEST_CURVE = 0.5


@dataclass(frozen=True, slots=True)
class TypeReport:
    agreement: Counts
    """The student's entities, with the version's as the marks."""
    student: Counts
    """Against held-out marks."""
    source: Counts

    def __add__(self, other: Self) -> "TypeReport":
        return TypeReport(
            self.agreement + other.agreement,
            self.student + other.student,
            self.source + other.source,
        )

    def cells(self) -> list[str]:
        marks = self.source.marks
        scores = [_points(own) if marks else "" for own in (self.student, self.source)]
        agreement = _points(self.agreement) if self.agreement != Counts() else ""
        return [agreement, f"{self.agreement.marks:,}", *scores, f"{marks:,}"]


@dataclass(frozen=True, slots=True)
class SmallReport:
    """The student beside its source version, on passages that it did not learn from."""

    types: Mapping[str, TypeReport]
    passages: int
    words_learnt_from: int
    trial_agreement: float
    """That of a student of `TRIAL_SHARE` of the text."""
    has_room: bool
    """Whether an export would read more text if the project had it."""
    megabytes: float
    source_megabytes: float
    words_a_second: int
    source_words_a_second: int

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        types = {
            label: TypeReport(**{name: Counts(**counts) for name, counts in own.items()})
            for label, own in fields["types"].items()
        }
        return cls(**{**fields, "types": types})

    @property
    def overall(self) -> TypeReport:
        return add_up(self.types)

    @property
    def agreement(self) -> float:
        """The F1 of its entities against the source's, from 0 to 100."""
        return 100 * self.overall.agreement.f1

    @property
    def entities(self) -> int:
        """How many of the source's entities the agreement stands on."""
        return self.overall.agreement.marks

    def describe(self) -> list[str]:
        ratio, overall = self.words_a_second / max(self.source_words_a_second, 1), self.overall
        on_marks = "not measured, as the project holds out no marks of these types"
        if overall.source.marks:
            on_marks = (
                f"{_points(overall.student)}, against the source version's "
                f"{_points(overall.source)}, on {plural(overall.source.marks, 'mark')}"
            )
        return [
            f"Size: {self.megabytes:,.0f} MB, against the source version's "
            f"{self.source_megabytes:,.0f}.",
            f"Speed: {self.words_a_second:,} words a second, {ratio:.1f} times the source "
            f"version's {self.source_words_a_second:,}, on the CPU that made the export.",
            f"Agreement with the source version: F1 {self.agreement:.1f}, on "
            f"{self.entities:,} entities in {plural(self.passages, 'passage')} that the "
            "small model did not learn from.",
            f"F1 on held-out marks: {on_marks}.",
            self.outlook,
        ]

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Headings, and a row for each type."""
        headings = ["type", "agreement", "entities", "F1", "source's F1", "held-out marks"]
        width = len(headings) if self.overall.source.marks else 3
        return headings[:width], [[name, *own.cells()][:width] for name, own in self.types.items()]

    @property
    def outlook(self) -> str:
        """Takes disagreement to fall as a power of the amount of text."""
        so_far = (
            f"It learnt from {plural(self.words_learnt_from, 'word')}, and a quarter of them gave "
            f"an agreement of {self.trial_agreement:.1f}."
        )
        left, left_in_trial = (max(100 - a, 0.1) for a in (self.agreement, self.trial_agreement))
        if not self.has_room:
            return f"{so_far} A small export reads no more text than this."
        if left >= left_in_trial:
            return f"{so_far} So more text of this kind may not help."
        power = min(math.log(left / left_in_trial, TRIAL_SHARE), STEEPEST_CURVE)
        twice, four_times = (100 - left / factor**power for factor in (2, 4))
        return (
            f"{so_far} At that rate, twice as much text would give about {twice:.0f}, and four "
            f"times as much about {four_times:.0f}. It need not be marked."
        )

    @property
    def advice(self) -> Message | None:
        weak = [
            label
            for label, own in self.types.items()
            if own.agreement.marks >= FEWEST_ENTITIES and 100 * own.agreement.f1 < LEAST_AGREEMENT
        ]
        if self.agreement >= GOOD_AGREEMENT and not weak:
            return None
        where = f", above all on {', '.join(weak)}" if weak else ""
        return Message(
            f"The small model often differs from its source version{where}. ",
            Remedy("Add more text", "import"),
            ", or ",
            Remedy("keep closer to the version", "export", {"fast": True}),
            ".",
        )


def add_up(types: Mapping[str, TypeReport]) -> TypeReport:
    return sum(types.values(), TypeReport(Counts(), Counts(), Counts()))


def _points(counts: Counts) -> str:
    return f"{100 * counts.f1:.1f}"
