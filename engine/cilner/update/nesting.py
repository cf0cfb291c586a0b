"""Which types people mark inside which, so that nested output nests only as they do."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cilner.data import Document, Span
from cilner.model.bundle import LabelSpec
from cilner.model.decode import encloses

# Nesting in a smaller share of a type's marks is taken for a slip.
LEAST_SHARE = 0.01
# Fewer marks than this cannot overturn what an earlier update saw.
MARKS_TO_OVERTURN = 100


def with_nesting(
    rows: Sequence[LabelSpec], earlier: Iterable[LabelSpec], documents: Iterable[Document]
) -> tuple[LabelSpec, ...]:
    """Sets each row's `never_holds`. The `earlier` rows keep theirs where marks are too few."""
    chances, nested = _count(documents)
    before = {row.type_id: row.never_holds for row in earlier}

    def never_holds(outer: LabelSpec, row: int) -> bool:
        pair = outer.name, rows[row].name
        is_known = outer.type_id in before and rows[row].type_id in before
        if is_known and chances[pair] < MARKS_TO_OVERTURN and not nested[pair]:
            return row in before[outer.type_id]
        return nested[pair] < LEAST_SHARE * chances[pair]

    return tuple(
        replace(outer, never_holds=tuple(i for i in range(len(rows)) if never_holds(outer, i)))
        for outer in rows
    )


def _count(
    documents: Iterable[Document],
) -> tuple[Counter[tuple[str, str]], Counter[tuple[str, str]]]:
    """By outer and inner type: the marks checked for the inner, and those that hold it."""
    chances: Counter[tuple[str, str]] = Counter()
    nested: Counter[tuple[str, str]] = Counter()
    for document in documents:
        checked = {label for check in document.checks or () for label in check.labels}
        open_: list[Span] = []
        for mark in sorted(document.undisputed, key=lambda span: (span.start, -span.end)):
            inside = (Span(mark.start, mark.end, label) for label in checked)
            chances.update((mark.label, span.label) for span in inside if document.is_checked(span))
            open_ = [other for other in open_ if other.end > mark.start]
            nested.update((other.label, mark.label) for other in open_ if encloses(other, mark))
            open_.append(mark)
    return chances, nested
