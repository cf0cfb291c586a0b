"""What became of each entity that the parent version found."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, get_args

from cilner.data import Span

Outcome = Literal["kept", "lost", "retyped", "boundary_moved", "taken_over", "newly_found"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


def trace_changes(
    before: Sequence[Span], after: Sequence[Span], new_labels: Collection[str]
) -> Iterator[tuple[Outcome, Span | None, Span | None]]:
    """Each old entity with its successor, then each old-type entity that had no forerunner."""
    continued = set()
    for old in before:
        heir = min(filter(old.overlaps, after), key=lambda span: _distance(old, span), default=None)
        if heir is None:
            yield "lost", old, None
        elif heir.label == old.label:
            continued.add(heir)
            yield ("kept" if heir.key == old.key else "boundary_moved"), old, heir
        else:
            yield ("taken_over" if heir.label in new_labels else "retyped"), old, heir
    for span in after:
        if span.label not in new_labels and span not in continued:
            yield "newly_found", None, span


def _distance(old: Span, new: Span) -> tuple[bool, bool, int]:
    moved = abs(new.start - old.start) + abs(new.end - old.end)
    return moved > 0, new.label != old.label, moved
