"""A drift report in a few sentences: the new types, what they took over, then the old types."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cilner.drift.estimates import FEWEST_MARKS, Difference, Estimate, Trend
from cilner.drift.report import DriftReport, NewType
from cilner.drift.wording import change_within, f1_within, points
from cilner.messages import Message, Remedy
from cilner.text.plural import plural

MOST_NAMED = 3
# Takeovers that nobody has confirmed are warned of from this share of the old entities.
TAKEOVERS_TO_WARN, FEWEST_TAKEOVERS_TO_WARN = 0.1, 3

_TRENDS: dict[Trend, str] = {"gain": "a gain", "loss": "a loss"}


@dataclass(frozen=True, slots=True)
class Verdict:
    """The report's own `warnings` and `notes` are not repeated in it."""

    tone: Literal["good", "info", "warning"]
    """Good only if the new types are scored, no takeover is in doubt, and nothing drifted."""
    message: Message


def judge(report: DriftReport) -> Verdict:
    overall = report.overall
    unscored = [new for new in report.new_types.values() if not _score(report, new)]
    doubtful = sum(not change.is_confirmed for change in report.takeovers)
    sentences = [*_new_types(report, unscored), *_takeovers(report), *_old_types(report)]
    is_unclear = report.parent is not None and overall.trend == "too few marks to tell"
    if unscored or (is_unclear and not report.audit):
        audit = Remedy(f"audit version {report.version}", "audit")
        sentences.append(Message("To know more, ", audit, "."))
    many = max(FEWEST_TAKEOVERS_TO_WARN, TAKEOVERS_TO_WARN * _count_old(report))
    trends = [overall.trend, *(change.trend for _, change in _compared(report))]
    message = Message.joined(sentences)
    if report.warnings or doubtful >= many or "loss" in trends:
        return Verdict("warning", message)
    is_open = unscored or doubtful or report.notes or overall.measure == "not measured"
    return Verdict("info" if is_open else "good", message)


def _new_types(report: DriftReport, unscored: list[NewType]) -> Iterator[str]:
    scored = [(label, s) for label, new in report.new_types.items() if (s := _score(report, new))]
    for label, score in scored[:MOST_NAMED]:
        yield f"{label} is new, with an F1 of {score}."
    if more := len(scored[MOST_NAMED:]):
        yield f"The scores of {plural(more, 'more new type')} are below."
    if unscored:
        marks = sum(new.score.counts.marks for new in unscored if new.score)
        names = [new.label for new in unscored[:MOST_NAMED]]
        names += [f"{more} more"] if (more := len(unscored[MOST_NAMED:])) else []
        yield (
            f"{', '.join(names)} {'are' if unscored[1:] else 'is'} new, with too few marks to tell "
            f"how good: {marks:,} held out."
        )


def _score(report: DriftReport, new: NewType) -> str | None:
    """The audit's F1, else the held-out one, with its evidence. None if that is too thin."""
    if (estimate := report.estimate(new.label)) and estimate.marks >= FEWEST_MARKS:
        f1 = f1_within(estimate.f1, estimate.interval)
        return f"{f1} on the whole corpus, by {plural(estimate.marks, 'audited mark')}"
    if (score := new.score) and score.counts.marks >= FEWEST_MARKS and not score.flatters:
        f1 = f1_within(score.counts.f1, score.interval)
        return f"{f1} on {plural(score.counts.marks, 'held-out mark')}"
    return None


def _takeovers(report: DriftReport) -> Iterator[str]:
    if takeovers := report.takeovers:
        takers = Counter(change.after.label for change in takeovers if change.after)
        subject = next(iter(takers)) if len(takers) == 1 else "The new types"
        confirmed = sum(change.is_confirmed for change in takeovers)
        share = "all" if confirmed == len(takeovers) else f"{confirmed:,}" if confirmed else "none"
        yield (
            f"{subject} took over {len(takeovers):,} of the sample's {_count_old(report):,} old "
            f"entities, and your marks confirm {share} of those."
        )


def _old_types(report: DriftReport) -> Iterator[str]:
    overall = report.overall
    if report.parent is None:
        yield "This is the first version, so nothing can have drifted."
        return
    for estimate, change in _compared(report)[:MOST_NAMED]:
        yield (
            f"On the whole corpus, {estimate.label}'s F1 moved by "
            f"{change_within(change.f1, change.interval)} to {points(estimate.f1)}, by "
            f"{plural(estimate.marks, 'audited mark')}: {_name(change.trend)}."
        )
    if overall.before and overall.after:
        before, after = points(overall.before.counts.f1), points(overall.after.counts.f1)
        course = f"stayed at {after}" if before == after else f"went from {before} to {after}"
        marks = plural(overall.after.counts.marks, "held-out mark")
        yield f"The old types' F1 {course}, on {marks}: {_name(overall.trend)}."
    elif overall.agreement is not None:
        yield (
            f"{'Otherwise the' if report.takeovers else 'The'} old types agree with version "
            f"{report.parent} at {points(overall.agreement)}. No marks of them are held out."
        )
    else:
        yield "Drift was not measured: no other old entity is in the sample."


def _compared(report: DriftReport) -> list[tuple[Estimate, Difference]]:
    """The audited old types, with any loss first."""
    estimates = report.audit.types.values() if report.audit else ()
    pairs = [(estimate, estimate.change) for estimate in estimates if estimate.change]
    return sorted(pairs, key=lambda pair: pair[1].interval[1])


def _count_old(report: DriftReport) -> int:
    return sum(change.before is not None for change in report.overall.changes)


def _name(trend: Trend) -> str:
    return _TRENDS.get(trend, trend)
