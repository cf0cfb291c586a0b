"""Splitting tokens where an entity starts or ends, and keeping span groups true afterwards."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import srsly
from numpy.typing import NDArray
from spacy.tokens import Doc, Span, SpanGroup

# How `SpanGroup.to_bytes` packs a span: id, kb_id, label, start, end, start_char, end_char.
_PACKED_SPAN = struct.Struct(">QQQllll")
_TAGS = ("NORM", "LEMMA", "TAG", "POS", "MORPH", "HEAD", "DEP", "SENT_START")
_LINKS = ("ENT_TYPE", "ENT_ID", "ENT_KB_ID")
_BESIDE_THE_TOKENS = (
    "cats",
    "has_unknown_spaces",
    "noun_chunks_iterator",
    "sentiment",
    "user_data",
    "user_hooks",
    "user_span_hooks",
    "user_token_hooks",
)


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
    words: list[int | str] = []
    for index, orth in enumerate(doc.to_array("ORTH").tolist()):
        if index in cuts:
            text = doc.vocab.strings[orth]
            words += [text[a:b] for a, b in pairwise([0, *sorted(cuts[index]), len(text)])]
        else:
            words.append(orth)
    counts = np.ones(len(doc), int)
    counts[list(cuts)] += [len(inner) for inner in cuts.values()]
    columns = _annotations_of_pieces(doc, counts, words)
    origins = np.arange(len(doc)).repeat(counts)
    tensor = doc.tensor[origins] if doc.tensor.size else doc.tensor
    _replace_tokens(doc, words, columns.pop("SPACY").astype(bool).tolist())
    table: Any = np.column_stack(list(columns.values())).view(np.uint64)
    doc.from_array(list(columns), table)
    doc.tensor = tensor
    for group in doc.spans.values():
        realign(group)


def _annotations_of_pieces(
    doc: Doc, counts: NDArray[np.int64], words: Sequence[int | str]
) -> dict[str, NDArray[np.int64]]:
    """A value for each of the `words`, into which each token goes so many times."""
    names = ("SPACY", "ENT_IOB", *_TAGS, *_LINKS)
    columns = {name: doc.to_array(name).view(np.int64).repeat(counts) for name in names}
    firsts, origins = counts.cumsum() - counts, np.arange(len(doc)).repeat(counts)
    places = np.arange(len(origins))
    is_later, is_piece = places > firsts[origins], counts[origins] > 1
    strings = doc.vocab.strings

    columns["SPACY"][np.roll(is_later, -1)] = columns["NORM"][is_piece] = 0
    for index in np.flatnonzero(is_piece & (columns["LEMMA"] != 0)).tolist():
        columns["LEMMA"].view(np.uint64)[index] = strings.add(str(words[index]))
    for name in _LINKS:
        columns[name][is_later] = 0
    starts = columns["SENT_START"]
    starts[is_later] = -np.abs(starts[is_later]) * doc.has_annotation("SENT_START")
    if doc.has_annotation("DEP"):
        columns["HEAD"] = firsts[np.where(is_later, origins, origins + columns["HEAD"])] - places
        columns["DEP"].view(np.uint64)[is_later] = strings.add("dep")
    return columns


def _replace_tokens(doc: Doc, words: list[Any], spaces: list[bool]) -> None:
    """Not `Doc.retokenize`, which passes over the whole Doc for each token that it splits."""
    kept, memory = {name: getattr(doc, name) for name in _BESIDE_THE_TOKENS}, doc.mem
    groups = dict(doc.spans)
    Doc.__init__(doc, doc.vocab, words=words, spaces=spaces)
    # A Token from before points into that memory.
    doc.mem.own_pyref(memory)
    for name, value in kept.items():
        setattr(doc, name, value)
    doc.spans.update(groups)
