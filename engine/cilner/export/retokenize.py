"""Splitting tokens where an entity starts or ends, and keeping span groups true afterwards."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import srsly
from spacy.tokens import Doc, Span, SpanGroup, Token

# How `SpanGroup.to_bytes` packs a span: id, kb_id, label, start, end, start_char, end_char.
_PACKED_SPAN = struct.Struct(">QQQllll")


class AlignedGroup(SpanGroup):
    """A span group that stays on its words when tokens are merged or split.

    spaCy's own keeps token indices, which then point at other words or past the Doc's end.
    """

    def __init__(self, doc: Doc, **settings: Any) -> None:
        super().__init__(doc, **settings)
        self._tokens = len(doc)

    def __len__(self) -> int:
        self._catch_up()
        return super().__len__()

    def __getitem__(self, i: int) -> Span:
        self._catch_up()
        return super().__getitem__(i)

    def __iter__(self) -> Iterator[Span]:
        self._catch_up()
        return super().__iter__()

    def to_bytes(self) -> bytes:
        self._catch_up()
        return super().to_bytes()

    def _catch_up(self) -> None:
        with suppress(RuntimeError):  # the Doc is gone, so nothing can have changed
            if self._tokens != len(self.doc):
                self._tokens = len(self.doc)
                realign(self)


def realign(group: SpanGroup) -> None:
    """Finds each span's tokens again by its characters. One that is now inside a token goes."""
    # Only the packed form still has the characters: reading a span derives them from its tokens.
    packed, attrs = srsly.msgpack_loads(SpanGroup.to_bytes(group)), group.attrs
    spans = [
        group.doc.char_span(start, end, label, kb_id=kb_id, span_id=span_id)
        for span_id, kb_id, label, _, _, start, end in map(_PACKED_SPAN.unpack, packed["spans"])
    ]
    if isinstance(scores := attrs.get("scores"), list) and len(scores) == len(spans):
        scores[:] = [score for score, span in zip(scores, spans, strict=True) if span is not None]
    group.from_bytes(srsly.msgpack_dumps({**packed, "attrs": {}, "spans": []}))
    group.attrs = attrs
    group.extend([span for span in spans if span is not None])


def can_split(doc: Doc) -> bool:
    """A transformer's output is aligned with the tokens as they were, and later pipes read it."""
    return not (Doc.has_extension("trf_data") and doc._.trf_data is not None)


def split_at(doc: Doc, offsets: Iterable[int], *, spare: set[int]) -> None:
    """Splits tokens at these character offsets, except those whose indices are to be spared.

    Each piece keeps its token's tags and vector. In a parse, the first piece heads the others.
    """
    cuts: dict[int, set[int]] = defaultdict(set)
    for offset in offsets:
        around = doc.char_span(offset, offset + 1, alignment_mode="expand")
        if around and around.start_char < offset and around.start not in spare:
            cuts[around.start].add(offset - around.start_char)
    if not cuts:
        return
    origins = [i for i in range(len(doc)) for _ in range(len(cuts.get(i, ())) + 1)]
    tags = {i: (doc[i].tag, doc[i].pos, doc[i].morph, doc[i].is_sent_start) for i in cuts}
    is_parsed = doc.has_annotation("DEP")
    # spaCy would give the pieces zeros, and the tensor one row too many.
    tensor, doc.tensor = doc.tensor, doc.tensor[:0]
    with doc.retokenize() as retokenizer:
        for index, inner in cuts.items():
            token = doc[index]
            pieces = [token.text[a:b] for a, b in pairwise([0, *sorted(inner), len(token)])]
            heads, attrs = _parse_of_pieces(token, len(pieces), is_parsed)
            retokenizer.split(token, pieces, heads, attrs)
    doc.tensor = tensor[origins] if tensor.size else tensor
    # spaCy leaves in a new piece whatever the token that stood at its index had.
    for index, (before, origin) in enumerate(pairwise(origins), 1):
        if before == origin:
            piece = doc[index]
            piece.tag, piece.pos, piece.morph, starts_sentence = tags[origin]
            piece.ent_type = piece.ent_id = piece.ent_kb_id = 0
            if not is_parsed:
                is_unknown = starts_sentence is None or not doc.has_annotation("SENT_START")
                piece.is_sent_start = None if is_unknown else False
    for group in doc.spans.values():
        realign(group)


def _parse_of_pieces(token: Token, count: int, is_parsed: bool) -> tuple[list[Any], dict[Any, Any]]:
    if not is_parsed:
        return [(token, piece) for piece in range(count)], {}
    head = (token, 0) if token.head == token else token.head
    return [head, *[(token, 0)] * (count - 1)], {"DEP": [token.dep_, *["dep"] * (count - 1)]}
