"""What goes into one update's learning, and what comes out."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cilner.data import Document, Span
from cilner.model.windows import Flags

FEW_MARKS = 60


@dataclass(frozen=True, slots=True)
class Task:
    labels: Sequence[str]
    """The type of each row: first those that the model has, then the new ones."""
    thresholds: Sequence[float]
    """Of the rows that the model has."""
    new: Sequence[Document]
    replayed: Sequence[Document] = ()
    relearn: Collection[str] = ()
    retired: Collection[str] = ()
    parents: Mapping[str, str | None] = field(default_factory=dict)
    learnt: Mapping[str, Collection[Span]] = field(default_factory=dict)
    """By a new document's text, those of its marks that the accepted version has read."""
    terms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Examples of each type's names."""
    queued: Mapping[str, int] = field(default_factory=dict)
    """By type, how many passages were checked in the editor, where the queue picks look-alikes."""
    adopted: Collection[str] = ()
    """The types whose marks an adopted model made."""
    background: Sequence[Document] = ()
    """General text, for the profiles alone: it was checked for no new type."""
    warm_start: Mapping[str, bytes] | None = None
    """The parts of a model that has learnt nearly this task, over the same encoder."""

    @property
    def is_adopted(self) -> Flags:
        """For each row."""
        return np.array([label in self.adopted for label in self.labels], bool)

    @property
    def afresh(self) -> set[str]:
        """The types that people's marks must teach from nothing."""
        return {*self.labels[len(self.thresholds) :], *self.relearn}.difference(self.adopted)

    @property
    def scarcity(self) -> float:
        """From 1 with no mark of the types learnt afresh, through a half at `FEW_MARKS`, to 0.

        An adopted model's entities are taught too, and a type needs more marks to stand among them.
        """
        marks = Counter(span.label for document in self.new for span in document.undisputed)
        own = sum(marks[label] for label in self.afresh)
        return 1 / (1 + (own / (FEW_MARKS + sum(marks[label] for label in self.adopted))) ** 2)


@dataclass(frozen=True, slots=True)
class Learnt:
    thresholds: Sequence[float]
    relabeled: Sequence[Sequence[Span]]
    """For each new document, the old-type entities that were found unmarked in it, if sought."""
    warnings: Sequence[str]
