"""Writes a tagger's character spans into a Doc's tokens."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from spacy import tokens
from spacy.tokens import Doc, SpanGroup

from cilner.data import Span
from cilner.export.scores import write_score
from cilner.model.tagger import Tagger

_UNSET, _INSIDE, _OUTSIDE, _BEGINS = range(4)


@dataclass(frozen=True, slots=True)
class Annotator:
    """A span that cuts a token grows to the whole token. If two then collide, the surer wins."""

    spans_key: str
    score_attr: str
    overwrite_ents: bool

    def __call__(self, doc: Doc, candidates: Sequence[Span], tagger: Tagger) -> None:
        grown = {span: on_tokens for span in candidates if (on_tokens := _grow(doc, span))}
        taken = self._taken_tokens(doc)
        free = [span for span, on_tokens in grown.items() if taken.isdisjoint(_indices(on_tokens))]
        entities = _without_collisions(tagger.decode(free), grown)
        _set_entities(doc, [grown[span] for span in entities])

        # An entity can be missing from the nested spans, if a span that crossed it was kept out.
        distinct: dict[tuple[int, int, str], Span] = {}
        for span in (*entities, *_surest_first(tagger.decode(grown, nested=True))):
            distinct.setdefault((grown[span].start, -grown[span].end, span.label), span)
        found = [distinct[place] for place in sorted(distinct)]
        scores = [span.score or 0.0 for span in found]
        group = [grown[span] for span in found]
        doc.spans[self.spans_key] = SpanGroup(
            doc, name=self.spans_key, attrs={"scores": scores}, spans=group
        )
        for member, score in zip(group, scores, strict=True):
            write_score(member, self.score_attr, score, overwrite=self.overwrite_ents)

    def _taken_tokens(self, doc: Doc) -> set[int]:
        """Tokens in an earlier entity, and those that `set_ents` has blocked."""
        claimed = (token for token in doc if token.ent_iob in (_BEGINS, _INSIDE))
        return {token.i for token in claimed if not (self.overwrite_ents and token.ent_type)}


def _grow(doc: Doc, span: Span) -> tokens.Span | None:
    return doc.char_span(span.start, span.end, span.label, alignment_mode="expand")


def _indices(span: tokens.Span) -> range:
    return range(span.start, span.end)


def _surest_first(spans: Iterable[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: -(span.score or 0))


def _without_collisions(spans: Iterable[Span], grown: Mapping[Span, tokens.Span]) -> list[Span]:
    kept: list[Span] = []
    used: set[int] = set()
    for span in _surest_first(spans):
        if used.isdisjoint(_indices(grown[span])):
            used.update(_indices(grown[span]))
            kept.append(span)
    return kept


def _set_entities(doc: Doc, entities: list[tokens.Span]) -> None:
    """Removes the whole of each earlier entity in the way, and marks undecided tokens as O."""
    covered = {index for entity in entities for index in _indices(entity)}
    displaced = [token for e in doc.ents if not covered.isdisjoint(_indices(e)) for token in e]
    for token in displaced:
        token.ent_id = token.ent_kb_id = 0
    cleared = {token.i for token in displaced} | {t.i for t in doc if t.ent_iob == _UNSET}
    outside = [doc[index : index + 1] for index in cleared - covered]
    doc.set_ents(entities, outside=outside, default="unmodified")
