"""What the assistant answers with. All of it is plain data that can cross to another process."""

from dataclasses import dataclass
from typing import Literal

from cilner.data import Span

Origin = Literal["term", "marked", "learner"]
Reason = Literal["term", "likely", "unsure", "unread", "held out"]
Outlook = Literal["too few", "rising", "level"]


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A span to offer. Its offsets are into the whole document, and its score is from 0 to 1."""

    span: Span
    origin: Origin
    """An example term, a phrase that was marked elsewhere, or the models' guess."""


@dataclass(frozen=True, slots=True)
class QueuedPassage:
    """A range that `split_passages(document.text)` gave, and why it is worth checking."""

    document_id: int
    start: int
    end: int
    held_out: bool
    reason: Reason
    label: str | None = None
    """The type that it was picked for. None for "unread" and "held out", which are random."""

    @property
    def key(self) -> tuple[int, int]:
        """What `Assistant.queue` takes in `skip`."""
        return self.document_id, self.start


@dataclass(frozen=True, slots=True)
class Occurrence:
    """A phrase at one place in a document, with a line of context on each side."""

    document_id: int
    start: int
    end: int
    before: str
    text: str
    after: str
    held_out: bool = False
    marked: tuple[str, ...] = ()
    """The types that exactly this range is marked as."""
    rejected: tuple[str, ...] = ()
    """The types that a person said it is not."""
    overlapping: tuple[str, ...] = ()
    """The types of marks that overlap it with other bounds, as "New York" does "York"."""


@dataclass(frozen=True, slots=True)
class LearnerStatus:
    """Where the quick learner stands."""

    marks: dict[str, int]
    """How many marks of each type the last refit read."""
    ready: tuple[str, ...]
    """The types that it can rank passages for: a name is enough for a start."""
    explored: int
    """How many passages it has read ahead."""
    more_to_explore: bool


@dataclass(frozen=True, slots=True)
class CurvePoint:
    share: float
    """Of the marked passages: 0.25, 0.5, 0.75 or 1."""
    marks: int
    """The marks that the learner read, on average."""
    f1: float
    """From 0 to 1."""


@dataclass(frozen=True, slots=True)
class LearningCurve:
    """How the quick learner's F1 for one type grows with the marks that it reads."""

    label: str
    points: tuple[CurvePoint, ...]
    """Empty when the outlook is "too few"."""
    outlook: Outlook
    verdict: str
    """A plain answer to "have I marked enough?"."""
    scored_on: Literal["held-out marks", "cross-validation"]
    scored_marks: int


@dataclass(frozen=True, slots=True)
class Cluster:
    """Unmarked phrases that are used alike, and so may be a type."""

    phrases: tuple[str, ...]
    """Distinct phrases, the most typical first. The first few make good example terms."""
    examples: tuple[Occurrence, ...]
    """A place for each phrase, in the same order."""
    mentions: int
    """How often the cluster's phrases, shown or not, occur in the passages that were read."""
    cohesion: float
    """From 0 to 1: how alike they are."""
