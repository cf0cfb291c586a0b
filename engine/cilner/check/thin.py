"""Types with too little to learn from, or nothing to be scored on."""

from collections import Counter
from collections.abc import Collection, Sequence

from cilner.check.findings import Finding, Found
from cilner.data import Document
from cilner.messages import Message, Remedy
from cilner.model.decode import Ancestors
from cilner.text.plural import plural
from cilner.update.readiness import THIN_MARKS, warn_unchecked


class TypeCounts:
    def __init__(
        self,
        labels: Sequence[str],
        ancestors: Ancestors,
        adopted: Collection[str],
        audited: Collection[str],
    ) -> None:
        # An adopted model needs no marks, and an audit scores it.
        self._labels = [label for label in labels if label not in adopted]
        self._ancestors, self._audited = ancestors, audited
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
            return Message(
                f"{label} has {plural(marks, 'mark')} to learn from. A type is seldom reliable "
                f"under {THIN_MARKS}: ",
                Remedy("mark more", "annotate", {"types": [label]}),
                ".",
            )
        if label not in self._checked:
            return warn_unchecked([label])
        if label not in self._audited and not any(self._held_out[name] for name in kinds):
            return Message(
                f"No held-out text has a mark of {label}, so its F1 cannot be measured. ",
                Remedy("Audit it", "audit"),
                ", or ",
                Remedy("import a marked file", "import", {"test": True}),
                ".",
            )
        return None
