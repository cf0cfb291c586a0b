"""Writes a tagger's character spans into a Doc's tokens."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from spacy import tokens
from spacy.tokens import Doc

from cilner.data import Span
from cilner.export.retokenize import AlignedGroup, can_split, split_at
from cilner.export.scores import write_score
from cilner.model.tagger import Tagger
from cilner.rules.matching import RuleMatch
from cilner.rules.tagger import RuledTagger

_UNSET, _INSIDE, _OUTSIDE, _BEGINS = range(4)


@dataclass(frozen=True, slots=True)
class Annotator:
    """A token is split where a span starts or ends inside it, so entities keep their offsets."""

    spans_key: str | None
    score_attr: str
    overwrite_ents: bool
    split_tokens: bool

    def __call__(self, doc: Doc, candidates: Sequence[Span], tagger: Tagger, name: str) -> None:
        """`name` is the pipe's name today, which is the span group's unless it has its own."""
        _overrule_adopted_rulers(doc, candidates, tagger)
        nested = tagger.decode(candidates, nested=True)
        taken = self._taken_tokens(doc)
        flat = tagger.decode(s for s in candidates if taken.isdisjoint(_touched(doc, s)))
        if self.split_tokens and can_split(doc):
            ends = (offset for span in (*flat, *nested) for offset in (span.start, span.end))
            split_at(doc, ends, spare={t.i for t in doc if t.ent_iob in (_BEGINS, _INSIDE)})
        placed = {span: on_tokens for span in (*flat, *nested) if (on_tokens := _place(doc, span))}
        entities = _without_collisions(filter(placed.__contains__, flat), placed)
        _set_entities(doc, [placed[span] for span in entities])

        # An entity can be missing from the nested spans, if a span that crossed it was kept out.
        distinct: dict[tuple[int, int, str], Span] = {}
        for span in (*entities, *_surest_first(filter(placed.__contains__, nested))):
            distinct.setdefault((placed[span].start, -placed[span].end, span.label), span)
        found = [distinct[place] for place in sorted(distinct)]
        scores = [span.score or 0.0 for span in found]
        group, key = [placed[span] for span in found], self.spans_key or name
        doc.spans[key] = AlignedGroup(doc, name=key, attrs={"scores": scores}, spans=group)
        for member, score in zip(group, scores, strict=True):
            write_score(member, self.score_attr, score, overwrite=self.overwrite_ents)

    def _taken_tokens(self, doc: Doc) -> set[int]:
        """Tokens in an earlier entity, and those that `set_ents` has blocked."""
        claimed = (token for token in doc if token.ent_iob in (_BEGINS, _INSIDE))
        return {token.i for token in claimed if not (self.overwrite_ents and token.ent_type)}


def _overrule_adopted_rulers(doc: Doc, candidates: Sequence[Span], tagger: Tagger) -> None:
    """An adopted pipeline's rulers run before this pipe, but the project's rules win over them."""
    adoption = tagger.manifest.adoption
    if not (isinstance(tagger, RuledTagger) and adoption and adoption.kind == "spacy" and doc.ents):
        return
    names = {row.adopted: row.name for row in tagger.manifest.rows}
    earlier = {Span(e.start_char, e.end_char, names.get(e.label_, e.label_)): e for e in doc.ents}
    allowed = set(tagger.rules.apply(doc.text, earlier))
    ruled = {i for span in candidates if isinstance(span, RuleMatch) for i in _touched(doc, span)}
    overruled = [e for s, e in earlier.items() if s not in allowed or ruled & set(_indices(e))]
    _clear_links(overruled)
    doc.set_ents([], outside=overruled, default="unmodified")


def _clear_links(entities: Iterable[tokens.Span]) -> None:
    for token in (token for entity in entities for token in entity):
        token.ent_id = token.ent_kb_id = 0


def _touched(doc: Doc, span: Span) -> range:
    grown = doc.char_span(span.start, span.end, alignment_mode="expand")
    return _indices(grown) if grown else range(0)


def _place(doc: Doc, span: Span) -> tokens.Span | None:
    """The span on whole tokens. It grows only if it is at least half of what it grows to."""
    grown = doc.char_span(span.start, span.end, span.label, alignment_mode="expand")
    is_near = grown and grown.end_char - grown.start_char <= 2 * (span.end - span.start)
    return grown if is_near else None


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
    displaced = [entity for entity in doc.ents if not covered.isdisjoint(_indices(entity))]
    _clear_links(displaced)
    cleared = {i for e in displaced for i in _indices(e)} | {
        t.i for t in doc if t.ent_iob == _UNSET
    }
    outside = [doc[index : index + 1] for index in cleared - covered]
    doc.set_ents(entities, outside=outside, default="unmodified")
