"""What to do next about a type, from its marks and its estimate."""

from cilner.drift.estimates import FEWEST_MARKS, Advice, Estimate
from cilner.messages import Message, Remedy
from cilner.text.plural import plural
from cilner.update.readiness import THIN_MARKS

F1_TO_SHIP = 0.7
# Precision and recall are too uncertain to choose a remedy by, if F1's interval is wider.
WIDEST_TO_ADVISE = 0.35


def advise(label: str, estimate: Estimate | None, marks: int | None, pending: int) -> Advice:
    """`marks` are those that the version learnt from, or None if it adopted the type."""
    is_thin = marks is not None and marks < THIN_MARKS
    if estimate is None and not is_thin:
        audit = Remedy("Audit it", "audit", {"types": [label]})
        return Advice("audit", Message(audit, ": nothing is known of it on the whole corpus."))
    if estimate and (doubt := _doubt(estimate)) and not is_thin:
        more = max(estimate.passages_for(), min(estimate.unchecked, 20))
        audit = Remedy(f"Audit about {more:,} more", "audit", {"types": [label], "draw": more})
        return Advice("audit", Message(audit, f": {doubt}."))
    if estimate and estimate.f1 >= F1_TO_SHIP and not _doubt(estimate):
        errors = f"{_false_alarms(estimate)}, and {_misses(estimate)}"
        return Advice("ship", Message(Remedy("Ship it", "export"), f": {errors}."))
    if pending >= FEWEST_MARKS:
        waiting = f": it has not learnt from {plural(pending, 'newer mark')}."
        return Advice("update", Message(Remedy("Update", "update"), waiting))
    if estimate and estimate.precision < estimate.recall and not is_thin:
        review = Remedy("Review its false alarms", "mentions", {"type": label})
        return Advice("review false alarms", Message(review, f": {_false_alarms(estimate)}."))
    thin = f"it learnt from only {plural(marks or 0, 'mark')}"
    why = _misses(estimate) if estimate and not is_thin else thin
    mark = Remedy("Mark more", "annotate", {"types": [label]})
    return Advice("mark more", Message(mark, f": {why}."))


def _doubt(estimate: Estimate) -> str | None:
    """Why more checks could change the advice."""
    low, high = estimate.interval
    if not estimate.unchecked or high < F1_TO_SHIP:
        return None
    if estimate.marks < FEWEST_MARKS:
        return f"{plural(estimate.marks, 'mark')} cannot tell how good it is"
    is_borderline = low < F1_TO_SHIP <= estimate.f1 and estimate.passages_for() > 0
    if is_borderline or estimate.width > WIDEST_TO_ADVISE:
        return "it may or may not be good enough"
    return None


def _false_alarms(estimate: Estimate) -> str:
    return f"about {1 - estimate.precision:.0%} of its finds are wrong"


def _misses(estimate: Estimate) -> str:
    return f"it misses about {1 - estimate.recall:.0%} of the mentions"
