"""What a check reports."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

Kind = Literal["damage", "thin", "inconsistent", "missed", "conflict", "overlap"]

TITLES: dict[Kind, str] = {
    "damage": "Damage",
    "thin": "Thin types",
    "inconsistent": "Marked in different ways",
    "missed": "Likely missed marks",
    "conflict": "Conflicts between sources",
    "overlap": "Held-out text in training",
}
MOST_OF_A_KIND = 500


class DocumentRange(NamedTuple):
    document_id: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing to look at. It is about a range of a document, a type, a version or the project."""

    kind: Kind
    message: str
    document_id: int | None = None
    start: int | None = None
    end: int | None = None
    label: str | None = None
    version: int | None = None
    words: str = ""
    """The text of the range, cut short if it is long."""
    before: str = ""
    after: str = ""
    """Some of the text on either side of the range."""

    @property
    def place(self) -> DocumentRange | None:
        if self.document_id is None or self.start is None or self.end is None:
            return None
        return DocumentRange(self.document_id, self.start, self.end)


class Found(NamedTuple):
    """The findings of one kind that are worth listing, and how many there are in all."""

    listed: Sequence[Finding]
    total: int


@dataclass(frozen=True, slots=True)
class CheckReport:
    findings: Sequence[Finding]
    """By kind, the likeliest first. Of a kind with very many, only some."""
    counts: Mapping[Kind, int]
    """How many were found of each kind. A damaged database leaves the other kinds out."""

    @property
    def is_damaged(self) -> bool:
        return self.counts["damage"] > 0

    def of(self, kind: Kind) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == kind]

    def to_json(self) -> dict[str, Any]:
        findings = [asdict(finding) for finding in self.findings]
        return {"damaged": self.is_damaged, "counts": dict(self.counts), "findings": findings}
