"""The drift report as one HTML page that needs no other file, no script and no network."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from math import floor
from os import PathLike

from jinja2 import Environment, StrictUndefined

from cilner.drift import wording
from cilner.drift.changes import Outcome
from cilner.drift.report import DriftReport, Score, TypeDrift
from cilner.drift.verdict import judge
from cilner.outputs import output_file

__all__ = ["render_page", "write_page"]

MEANINGS: dict[Outcome, str] = {
    "kept": "same words, same type",
    "lost": "no longer found",
    "retyped": "now another old type",
    "boundary_moved": "same type, other words",
    "taken_over": "now a new type",
    "newly_found": "not found before",
}


@dataclass(frozen=True, slots=True)
class _Axis:
    """An F1 axis that ends at 100, and starts at a round number under the lowest interval."""

    start: int

    @classmethod
    def round(cls, scores: Iterable[Score | None]) -> "_Axis":
        lowest = min((score.interval[0] for score in scores if score), default=0)
        return cls(min(20 * floor(5 * lowest), 80))

    @property
    def ticks(self) -> range:
        return range(self.start, 101, {0: 20, 20: 20, 80: 5}.get(self.start, 10))

    def place(self, share: float) -> str:
        return f"{100 * (100 * share - self.start) / (100 - self.start):.1f}%"


def write_page(report: DriftReport, path: str | PathLike[str]) -> None:
    """Writes the whole page or nothing. It quotes the project's text."""
    page = render_page(report).encode(errors="replace")
    with output_file(path) as file:
        file.write(page)


def render_page(report: DriftReport) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    sources = files("cilner.drift") / "templates"
    measured = [drift for drift in report.types.values() if drift.after or drift.changes]
    scores = [score for drift in measured for score in (drift.before, drift.after)]
    return environment.from_string((sources / "page.html").read_text("utf-8")).render(
        style=(sources / "page.css").read_text("utf-8"),
        report=report,
        types=sorted(measured, key=lambda drift: _urgency(drift, report)),
        absent=[label for label, d in report.types.items() if not (d.after or d.changes)],
        axis=_Axis.round([*scores, *(new.score for new in report.new_types.values())]),
        verdict=judge(report),
        wording=wording,
        meanings=MEANINGS,
    )


def _urgency(drift: TypeDrift, report: DriftReport) -> tuple[bool, bool, float, float]:
    """Types past the limit come first, then the largest falls in F1, then the least agreement."""
    agreement = 1.0 if drift.agreement is None else drift.agreement
    return drift.label not in report.drifted, not drift.after, drift.f1_change or 0.0, agreement
