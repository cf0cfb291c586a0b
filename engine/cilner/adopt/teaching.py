"""What an adopted model lends to the learning of new types."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from cilner.data import Check, Document, Span


def background_text(lang: str) -> list[Document]:
    """Made-up sentences on many subjects, which show what the adopted types are like elsewhere.

    Without them, a kind of person that is learnt from text full of it claims all other people too.
    """
    return [Document(line) for line in _sentences("background", lang)]


def general_text(lang: str) -> list[str]:
    """Made-up sentences that a correction should leave alone. Most taggers learnt from news."""
    return [*_sentences("background", lang), *_sentences("news", lang)]


def _sentences(kind: str, lang: str) -> list[str]:
    path = Path(__file__).with_name(f"{kind}-{lang}.txt")
    return path.read_text("utf-8").splitlines() if lang.isalpha() and path.is_file() else []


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
        if span.label in labels and span.key not in settled and not document.is_checked(span)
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
