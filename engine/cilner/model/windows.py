"""Texts as overlapping windows of word pieces, and the spans that each window answers for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import ByteLevel, Metaspace, WhitespaceSplit
from tokenizers.pre_tokenizers import Sequence as PreTokenizers

from cilner.text.shapes import Shape, number_shape
from cilner.text.words import Word, split_words

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class WindowConfig:
    """How text is cut. It is saved with a model, so these defaults are only for new ones."""

    pieces: int = 128
    context_words: int = 8
    adopted_context_words: int = 32
    """On either side of each word that an adopted tagger answers for."""
    word_pieces: int = 8
    """A longer word loses pieces from its middle, as the heads read its first and last."""
    word_characters: int = 100
    lead_in: str = ""
    """Text that the encoder reads before each window's first word."""


_BEFORE_FORMAT_4 = WindowConfig(128, 8, 32, 8, 100, "")
# Saved lexicons depend on this number.
_CHECKSUM_BASE = 0x100000001B3


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """A stretch of a text that the encoder reads at once."""

    pieces: Indices
    """Token ids, the encoder's special tokens included."""
    offsets: Indices
    """Each word's start and end in the text."""
    bounds: Indices
    """Word i is `pieces[bounds[i] : bounds[i + 1]]`."""
    owned: range
    """A span belongs to the one window that owns its first word."""
    shapes: Indices
    """For each piece, the number of its word's shape."""
    checksums: Indices
    """For each word, of its spelling in lower case."""
    piece_offsets: Indices | None = None
    """In an adopted tagger's window, the start and end in the text of each of the words' pieces."""

    def spans(self, longest: int) -> Indices:
        """The first and last word of each span of this window, in sorted order."""
        first = np.repeat(np.arange(self.owned.start, self.owned.stop), longest)
        last = first + np.tile(np.arange(longest), len(self.owned))
        return np.stack([first, last], axis=1)[last < len(self.offsets)]

    def characters(self, spans: Indices) -> Indices:
        """The start and end in the text of spans given by their first and last word."""
        return np.stack([self.offsets[spans[:, 0], 0], self.offsets[spans[:, 1], 1]], axis=1)

    def phrase_keys(self, spans: Indices) -> Indices:
        """A checksum of each span's words: a polynomial in theirs, modulo 2**64."""
        lengths = spans[:, 1] - spans[:, 0]
        steps = np.arange(lengths.max(initial=0) + 1)
        following = np.add.outer(np.arange(len(self.checksums)), steps)
        terms = self.checksums.take(following, mode="clip") * _CHECKSUM_BASE**steps
        return np.asarray(terms.cumsum(axis=1)[spans[:, 0], lengths])

    def words_touched(self, start: int, end: int) -> range:
        """The words that share a character with a range of the text."""
        first = np.searchsorted(self.offsets[:, 1], start, side="right")
        return range(first, np.searchsorted(self.offsets[:, 0], end, side="left"))


class Windower:
    """Cuts texts into windows for one encoder."""

    def __init__(
        self, tokenizer: Tokenizer, most_pieces: int, config: WindowConfig | None = None
    ) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self.tokenizer = tokenizer
        self.most_pieces = most_pieces
        self.config = config or WindowConfig()
        probe = tokenizer.encode("a")
        ordinary = [i for i, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        lead_in = tokenizer.encode(self.config.lead_in, add_special_tokens=False).ids
        self._opening: list[int] = probe.ids[: ordinary[0]] + lead_in
        self._closing: list[int] = probe.ids[ordinary[-1] + 1 :]
        # A cached method would be a reference cycle, which keeps the tokenizer until a full gc.
        encode = partial(_encode_word, tokenizer, self.config.word_pieces)
        self._pieces_of = lru_cache(maxsize=100_000)(encode)

    @classmethod
    def restore(cls, tokenizer: bytes, settings: Mapping[str, Any]) -> Self:
        config = replace(_BEFORE_FORMAT_4, **settings.get("windows", {}))
        return cls(Tokenizer.from_buffer(tokenizer), settings["most_pieces"], config)

    @property
    def settings(self) -> dict[str, Any]:
        return {"most_pieces": self.most_pieces, "windows": asdict(self.config)}

    def enclose(self, pieces: Iterable[int]) -> Indices:
        """The pieces between the encoder's special tokens."""
        return np.array([*self._opening, *pieces, *self._closing], dtype=np.int64)

    def cut(self, text: str, longest: int) -> list[Window]:
        """Windows that overlap enough for each span of up to `longest` words to lie in its own."""
        words, context = split_words(text), self.config.context_words
        spelt = list(_spell(text, words, self.config.word_characters))
        pieces = [self._pieces_of(word) for word in spelt]
        size = min(max(self.config.pieces, 4 * longest), self.most_pieces)
        return self.arrange(words, pieces, size, context, longest + context // 2, *_describe(spelt))

    def describe(self, text: str, words: Sequence[Word]) -> tuple[list[int], list[int]]:
        """Each word's shape, and its checksum."""
        return _describe(list(_spell(text, words, self.config.word_characters)))

    def arrange(
        self,
        words: Sequence[Word],
        pieces: Sequence[Sequence[int]],
        size: int,
        before: int,
        after: int,
        shapes: Sequence[int] | int = Shape.NO_WORD,
        checksums: Sequence[int] | int = 0,
        piece_offsets: Indices | None = None,
    ) -> list[Window]:
        """Windows of about `size` pieces, with `before` and `after` words round those they own."""
        bounds = np.cumsum([0, *map(len, pieces)])
        offsets = np.array(words, dtype=np.int64)
        by_piece = np.broadcast_to(np.array(shapes, np.int64), len(words)).repeat(np.diff(bounds))
        by_word = np.broadcast_to(np.array(checksums, np.int64), len(words))
        opening, closing = (np.zeros(len(own), np.int64) for own in (self._opening, self._closing))
        room = size - len(opening) - len(closing)
        return [
            Window(
                self.enclose(chain(*pieces[start:stop])),
                offsets[start:stop],
                bounds[start : stop + 1] - bounds[start] + len(self._opening),
                range(owned.start - start, owned.stop - start),
                np.concatenate([opening, by_piece[bounds[start] : bounds[stop]], closing]),
                by_word[start:stop],
                None if piece_offsets is None else piece_offsets[bounds[start] : bounds[stop]],
            )
            for start, stop, owned in self._stretches(bounds, room, before, after)
        ]

    def _stretches(
        self, bounds: Indices, room: int, before: int, after: int
    ) -> Iterator[tuple[int, int, range]]:
        count = len(bounds) - 1
        most_room = self.most_pieces - len(self._opening) - len(self._closing)

        def reach(start: int, pieces: int) -> int:
            return int(np.searchsorted(bounds, bounds[start] + pieces, side="right")) - 1

        first_owned = 0
        while first_owned < count:
            start = max(first_owned - before, 0)
            while bounds[first_owned] - bounds[start] > room // 4:
                start += 1
            # Words of many pieces would crowd a long span out, so there the window stretches.
            wanted = first_owned + after + 2 * self.config.context_words
            stop = max(reach(start, room), min(wanted, reach(start, most_room)), first_owned + 1)
            lookahead = min(after, (stop - first_owned) * 7 // 8)
            next_owned = count if stop == count else stop - lookahead
            yield start, stop, range(first_owned, next_owned)
            first_owned = next_owned


def _encode_word(tokenizer: Tokenizer, most_pieces: int, word: str) -> tuple[int, ...]:
    ids = tokenizer.encode(word, add_special_tokens=False).ids
    if len(ids) > most_pieces:
        ids = [*ids[: most_pieces - 1], ids[-1]]
    return tuple(ids or tokenizer.encode("?", add_special_tokens=False).ids)


def without_prefix_space(tokenizer: Tokenizer) -> Tokenizer:
    """Changes a tokenizer to mark the start of a word only where the text has a space.

    `Windower.cut` encodes word by word, so a prefix space would come before each Chinese character.
    A version saves its tokenizer, so one made without this change reads as it was trained to.
    """
    whole = tokenizer.pre_tokenizer
    steps = list(whole) if isinstance(whole, PreTokenizers) else [whole]  # type: ignore[call-overload]
    for step in steps:
        if isinstance(step, ByteLevel):
            step.add_prefix_space = False
        elif isinstance(step, Metaspace):
            step.prepend_scheme = "never"
            # WhitespaceSplit would delete the space that Metaspace turns into its marker.
            kept = [own for own in steps if not isinstance(own, WhitespaceSplit)]
            tokenizer.pre_tokenizer = PreTokenizers(kept)
    return tokenizer


def encodable(text: str) -> str:
    """Tokenizers refuse a lone surrogate, which Python allows. Offsets stay the same."""
    return text.encode(errors="replace").decode()


def _spell(text: str, words: Sequence[Word], most: int) -> Iterator[str]:
    """Each word as the tokenizer gets it: after a space, unless it is joined on as in "Al-Hazem".

    So "(Paris)." and "( Paris ) ." read alike, and a model learnt from CoNLL suits raw text.
    """
    run: list[str] = []
    for index, (start, end) in enumerate(words):
        run.append(encodable(text[start : min(end, start + most)]))
        if index + 1 == len(words) or words[index + 1][0] != end:
            core = [i for i, word in enumerate(run) if word[0].isalnum()] or [0]
            yield from (w if core[0] < i <= core[-1] else " " + w for i, w in enumerate(run))
            run = []


def _describe(spelt: Sequence[str]) -> tuple[list[int], list[int]]:
    shapes = [number_shape(word.lstrip(" "), joined=word[0] != " ") for word in spelt]
    return shapes, [crc32(word.lstrip(" ").casefold().encode()) for word in spelt]


def batch_by_length(windows: Sequence[Window], budget: int) -> list[list[int]]:
    """Indices of windows, grouped so that no padded batch holds over `budget` pieces."""
    batches: list[list[int]] = []
    for index in sorted(range(len(windows)), key=lambda i: len(windows[i].pieces)):
        if not batches or (len(batches[-1]) + 1) * len(windows[index].pieces) > budget:
            batches.append([])
        batches[-1].append(index)
    return batches


def first_pieces(windows: Sequence[Window], padded_to: int | None = None) -> Indices:
    """Where each owned word starts, if the windows are laid end to end."""
    starts = np.cumsum([0, *(padded_to or len(window.pieces) for window in windows[:-1])])
    return np.concatenate([w.bounds[w.owned] + at for w, at in zip(windows, starts, strict=True)])
