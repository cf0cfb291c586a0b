"""Annotations from before cilner knew the project. Only a person can say what they cover."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from cilner import InputError
from cilner.messages import Message, Remedy
from cilner.text import plural

LATEST_LABELS_SHOWN = 8
_PULL = "labelstudio pull"

FIRST_USE: Literal["first use"] = "first use"
"""The answer that lets each label count from its first mark on."""

Answer = Sequence[str] | Literal["first use"]


@dataclass(slots=True)
class History:
    annotations: int = 0
    marks: Counter[str] = field(default_factory=Counter)
    first_marked: dict[str, float] = field(default_factory=dict)

    def add(self, labels: Sequence[str], saved_at: float) -> None:
        self.annotations += 1
        self.marks.update(labels)
        for label in labels:
            self.first_marked[label] = min(self.first_marked.get(label, saved_at), saved_at)

    def describe(self) -> str:
        """The question's preamble, with the evidence that helps to answer it."""
        lines = [
            f"\n  {label}: {self.marks[label]:,} marked, the first on "
            f"{datetime.fromtimestamp(first, UTC):%Y-%m-%d}"
            for label, first in sorted(self.first_marked.items(), key=lambda item: item[1])
        ]
        return (
            f"Label Studio has {plural(self.annotations, 'annotation')} from an import or from "
            "before the connection, and does not record which labels annotators were looking for."
        ) + "".join(lines[-LATEST_LABELS_SHOWN:])

    def to_json(self) -> dict[str, Any]:
        return {"message": self.describe(), "annotations": self.annotations, "marks": self.marks}


class UnknownHistoryError(InputError):
    """A pull needs to be told what the history was checked for."""

    def __init__(self, history: History) -> None:
        named = {"checked_for": list(history.marks) or ["A", "B"]}
        super().__init__(
            Message(
                f"{history.describe()}\nNothing was pulled. ",
                Remedy("Pull, and name the labels that all were checked for", _PULL, named),
                ". Or ",
                Remedy("count each label from its first mark on", _PULL, {"from_first_use": True}),
                ".",
            )
        )
        self.history = history
