"""How a drift report reads, the same in the terminal, the page and the window."""

from cilner.drift.changes import OUTCOMES
from cilner.drift.report import Change, NewType, TypeDrift
from cilner.text.plural import plural

OUTCOME_NAMES = {outcome: outcome.replace("_", " ") for outcome in OUTCOMES}
NOT_MEASURED = "not measured"


def points(share: float) -> str:
    return f"{100 * share:.1f}"


def without_rules(count: int) -> str:
    return f"These scores are the model's own, without the project's {plural(count, 'rule')}."


def score_cells(drift: TypeDrift) -> tuple[str, str, str, str, str]:
    """F1 before, F1 after, the change with its interval, the held-out marks, and agreement."""
    agreement = NOT_MEASURED if drift.agreement is None else points(drift.agreement)
    if not (drift.before and drift.after and drift.change_interval):
        return "-", "-", "-", "0", agreement
    before, after = drift.before.counts, drift.after.counts
    low, high = (100 * bound for bound in drift.change_interval)
    change = f"{100 * (after.f1 - before.f1):+z.1f} ({low:+z.0f} to {high:+z.0f})"
    return points(before.f1), points(after.f1), change, str(after.marks), agreement


def new_type_cells(new: NewType) -> tuple[str, str, str]:
    """F1 with its interval, the held-out marks, and the entities found in the sample."""
    if not new.score:
        return NOT_MEASURED, "0", str(new.found)
    low, high = (100 * bound for bound in new.score.interval)
    f1 = f"{points(new.score.counts.f1)} ({low:.0f} to {high:.0f})"
    return f1, str(new.score.counts.marks), str(new.found)


def in_context(change: Change, characters: int) -> tuple[str, str, str]:
    """The text before the entity, the entity as it was first found, and the text after it."""
    span = next(span for span in (change.before, change.after) if span)
    text = change.passage.content.text
    start, end = max(span.start - characters, 0), span.end + characters
    return (
        "…" * (start > 0) + text[start : span.start],
        text[span.start : span.end],
        text[span.end : end] + "…" * (end < len(text)),
    )


def fate(change: Change) -> str:
    """What the entity is to the new version."""
    if not change.after:
        return "now nothing"
    if change.before and change.before.key[:2] != change.after.key[:2]:
        words = change.passage.content.text[change.after.start : change.after.end]
        return f"now {change.after.label}: {' '.join(words.split())}"
    return f"{'still' if change.outcome == 'kept' else 'now'} {change.after.label}"
