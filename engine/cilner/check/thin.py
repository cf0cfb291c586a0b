"""Types with too little to learn from, or nothing to be scored on."""

from collections import Counter
from collections.abc import Collection, Sequence

from cilner.check.findings import Finding, Found
from cilner.data import Document
from cilner.model.decode import Ancestors
from cilner.update.readiness import THIN_MARKS


class TypeCounts:
    def __init__(
        self, labels: Sequence[str], ancestors: Ancestors, adopted: Collection[str]
    ) -> None:
        # An adopted model needs no marks, and an audit scores it.
        self._labels = [label for label in labels if label not in adopted]
        self._ancestors = ancestors
        self._training: Counter[str] = Counter()
        self._held_out: Counter[str] = Counter()
        self._checked: set[str] = set()

    def add(self, document: Document, held_out: bool) -> None:
        counts = self._held_out if held_out else self._training
        for span in document.undisputed:
            counts[span.label] += 1
        for check in () if held_out else document.checks or ():
            self._checked |= check.labels

    def thin(self) -> Found:
        findings = [
            Finding("thin", lack, label=label)
            for label in sorted(self._labels, key=self._training.__getitem__)
            if (lack := self._lack(label))
        ]
        return Found(findings, len(findings))

    def _lack(self, label: str) -> str | None:
        # A mark of a politician is one of a person too.
        kinds = [label, *(name for name, above in self._ancestors.items() if label in above)]
        marks = sum(self._training[name] for name in kinds)
        if marks < THIN_MARKS:
            return (
                f"{label} has {marks} mark{'s' * (marks != 1)} to learn from. "
                f"A type is seldom reliable under {THIN_MARKS}: mark more."
            )
        if label not in self._checked:
            return (
                f"No training text was checked for {label}, so a model sees little of what is not "
                "one. Finish some passages in the editor, or import with --checked-for."
            )
        if not any(self._held_out[name] for name in kinds):
            return (
                f"No held-out text has a mark of {label}, so its F1 cannot be measured. "
                "Audit it, mark some held-out text, or import a file with --test."
            )
        return None
