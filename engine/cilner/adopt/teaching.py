"""What an adopted model lends to the learning of new types."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from cilner.data import Check, Document, Span


def with_adopted_entities(
    document: Document, found: Iterable[Span], labels: Collection[str]
) -> Document:
    """The document as if it had been checked for the adopted types too, by the adopted model.

    The span model never answers for those types. Learning them teaches it what entities look like,
    which a few dozen marks of a new type cannot.
    """
    settled = {span.key for span in document.rejected}
    guessed = [
        Span(*span.key)
        for span in found
        if span.key not in settled and not document.is_checked(span)
    ]
    beside = [span for span in guessed if not any(map(span.overlaps, document.spans))]
    checks = [
        Check(check.start, check.end, check.labels.union(labels)) for check in document.checks or ()
    ]
    return replace(
        document,
        spans=(*document.spans, *beside),
        checks=tuple(checks),
        unsure=(*document.unsure, *(span for span in guessed if span not in beside)),
    )
