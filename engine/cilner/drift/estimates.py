"""What an audit finds: each type's scores on the whole corpus."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from math import ceil
from typing import Any, Literal

Interval = tuple[float, float]
Trend = Literal["gain", "loss", "no clear change", "too few marks to tell"]
Step = Literal["audit", "mark more", "review false alarms", "update", "ship"]

FEWEST_MARKS = 10
"""A score on fewer marks says next to nothing."""
USUAL_WIDTH = 0.2
# An interval's width falls about as this power of the passages checked: see `cilner bench audit`.
NARROWING = 0.45
# An interval for a change that is wider than this could hide one that matters.
WIDEST_TO_TELL = 0.2


def judge_change(interval: Interval, marks: int) -> Trend:
    """A change is a gain or a loss only if its 95% interval leaves out zero, on enough marks."""
    low, high = interval
    if marks >= FEWEST_MARKS and (low > 0 or high < 0):
        return "gain" if low > 0 else "loss"
    is_clear = marks >= FEWEST_MARKS and high - low <= WIDEST_TO_TELL
    return "no clear change" if is_clear else "too few marks to tell"


@dataclass(frozen=True, slots=True)
class Difference:
    """A version's F1 less another's, on the same text."""

    f1: float
    interval: Interval
    trend: Trend


@dataclass(frozen=True, slots=True)
class Estimate:
    """One type on the whole corpus. Shares run from 0 to 1, and intervals are at 95%."""

    label: str
    precision: float
    recall: float
    f1: float
    interval: Interval
    """F1's."""
    precision_interval: Interval
    recall_interval: Interval
    mentions: int
    mentions_interval: tuple[int, int]
    predicted: int
    threshold: float
    passages: int
    """How many checked passages it stands on."""
    marks: int
    unchecked: int
    """How many more passages there are."""
    change: Difference | None = None

    @property
    def width(self) -> float:
        return self.interval[1] - self.interval[0]

    def passages_for(self, width: float = USUAL_WIDTH) -> int:
        """About how many more passages would narrow F1's interval to this width."""
        more = self.passages * ((self.width / width) ** (1 / NARROWING) - 1)
        return min(max(10 * ceil(more / 10), 0), self.unchecked)

    def to_json(self) -> dict[str, Any]:
        def plain(fields: list[tuple[str, Any]]) -> dict[str, Any]:
            return {k: list(v) if isinstance(v, tuple) else v for k, v in fields if k != "label"}

        return asdict(self, dict_factory=plain)


@dataclass(frozen=True, slots=True)
class Advice:
    """What to do next about a type."""

    step: Step
    message: str


@dataclass(frozen=True, slots=True)
class AuditReport:
    version: int
    against: int | None
    types: Mapping[str, Estimate]
    """Those for which a drawn passage has been checked."""
    passages: int
    """How many the estimates are about: all that were read, and not trained on."""
    waiting: int
    """How many were drawn and are not checked yet."""
    notes: tuple[str, ...]
    advice: Mapping[str, Advice]
    """For each type, audited or not."""

    def to_json(self) -> dict[str, Any]:
        return {
            "version": self.version,
            "against": self.against,
            "passages": self.passages,
            "waiting": self.waiting,
            "includes_rules": False,
            "types": {label: estimate.to_json() for label, estimate in self.types.items()},
            "notes": list(self.notes),
            "advice": {k: {"step": a.step, "message": a.message} for k, a in self.advice.items()},
        }
