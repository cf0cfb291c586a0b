"""The span extension that holds an entity's score."""

from functools import partial

from spacy.tokens import Span

DEFAULT_SCORE_ATTR = "cilner_score"


def register_score_attr(attr: str) -> None:
    """spaCy keeps one value for a range, so that value maps labels to scores, and `attr` picks."""
    if not Span.has_extension(_by_label(attr)):
        Span.set_extension(_by_label(attr), default=None)
    if not Span.has_extension(attr):
        Span.set_extension(attr, getter=partial(_read_score, attr))


def write_score(span: Span, attr: str, score: float, *, overwrite: bool) -> None:
    """Without `overwrite`, an earlier pipe's score for the same range and label stays."""
    earlier, own = span._.get(_by_label(attr)) or {}, {span.label_: score}
    span._.set(_by_label(attr), earlier | own if overwrite else own | earlier)
    _, method, getter, _ = Span.get_extension(attr)
    if not (method or getter):
        # The user had registered this name as a plain attribute.
        span._.set(attr, _read_score(attr, span))


def _read_score(attr: str, span: Span) -> float | None:
    scores: dict[str, float] = span._.get(_by_label(attr)) or {}
    return scores.get(span.label_)


def _by_label(attr: str) -> str:
    return f"{attr}_by_label"
