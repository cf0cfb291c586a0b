"""How a drift report reads, the same in the terminal, the page and the window."""

from cilner.drift.changes import OUTCOMES
from cilner.drift.estimates import AuditReport, Difference, Estimate, Interval
from cilner.drift.report import Change, NewType, TypeDrift
from cilner.text.plural import plural

OUTCOME_NAMES = {outcome: outcome.replace("_", " ") for outcome in OUTCOMES}
NOT_MEASURED = "not measured"
WHY_SCORES_DIFFER = (
    "Held-out marks lie in the text that people chose to mark, which is often richer in a type "
    "than the corpus is. Where the two differ, trust the audit."
)
SCORE_HEADINGS = ("F1 before", "after", "change (95%)", "marks", "agreement", "marks show")


def points(share: float) -> str:
    return f"{100 * share:.1f}"


def bounds(interval: Interval) -> str:
    return " to ".join(f"{100 * bound:.0f}" for bound in interval)


def f1_within(f1: float, interval: Interval) -> str:
    return f"{points(f1)} ({bounds(interval)})"


def change_within(change: float, interval: Interval) -> str:
    low, high = (100 * bound for bound in interval)
    return f"{100 * change:+z.1f} ({low:+z.0f} to {high:+z.0f})"


def with_rules(count: int) -> str:
    return f"These scores include the project's {plural(count, 'rule')}."


def without_rules(count: int) -> str:
    return f"These scores are the model's own, without the project's {plural(count, 'rule')}."


def score_cells(drift: TypeDrift) -> tuple[str, ...]:
    """An old type on the held-out marks, under `SCORE_HEADINGS`."""
    agreement = NOT_MEASURED if drift.agreement is None else points(drift.agreement)
    if not (drift.before and drift.after and drift.change_interval):
        return "-", "-", "-", "0", agreement, drift.trend
    before, after = drift.before.counts, drift.after.counts
    change = change_within(after.f1 - before.f1, drift.change_interval)
    return points(before.f1), points(after.f1), change, str(after.marks), agreement, drift.trend


def new_type_cells(new: NewType) -> tuple[str, str, str]:
    """F1 with its interval, the held-out marks, and the entities found in the sample."""
    if not new.score:
        return NOT_MEASURED, "0", str(new.found)
    counts = new.score.counts
    return f1_within(counts.f1, new.score.interval), str(counts.marks), str(new.found)


def audit_caption(audit: AuditReport) -> str:
    return (
        f"Version {audit.version} on the whole corpus: estimated by the audit, for "
        f"{plural(audit.passages, 'passage')} that it was not trained on."
    )


def audit_table(audit: AuditReport) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """The headings, and a row for each audited type."""
    headings = ("type", "precision", "recall", "F1 (95%)", "marks", "checked", "mentions (95%)")
    rows = [(label, *estimate_cells(estimate)) for label, estimate in audit.types.items()]
    changes = [estimate.change for estimate in audit.types.values()]
    if not any(changes):
        return headings, rows
    return (
        (*headings, f"against v{audit.against} (95%)", "marks show"),
        [(*row, *change_cells(change)) for row, change in zip(rows, changes, strict=True)],
    )


def estimate_cells(estimate: Estimate) -> tuple[str, ...]:
    """Precision, recall, F1, the marks and passages behind them, and the corpus's mentions."""
    fewest, most = estimate.mentions_interval
    return (
        points(estimate.precision),
        points(estimate.recall),
        f1_within(estimate.f1, estimate.interval),
        f"{estimate.marks:,}",
        f"{estimate.passages:,}",
        f"{estimate.mentions:,} ({fewest:,} to {most:,})",
    )


def change_cells(change: Difference | None) -> tuple[str, str]:
    return (change_within(change.f1, change.interval), change.trend) if change else ("-", "-")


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
