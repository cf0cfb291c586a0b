"""Added types that are found from an adopted tagger's own states, so that one pass serves both."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cilner.adopt.first_pieces import FirstPieceTagger
from cilner.data import Span
from cilner.model.tagger import Found
from cilner.model.windows import Window, Windower
from cilner.text.words import split_words


class SecondHead(ABC):
    """A `Scorer` that reads the tagger's windows, in cilner's finer words."""

    @abstractmethod
    def find_in(
        self, states: Any, windows: Sequence[Window], floors: Sequence[float]
    ) -> list[list[Found]]:
        """`states` are what its kind of tagger gives to `on_states`."""

    def score_with(
        self, tagger: FirstPieceTagger, texts: Sequence[str], floors: Sequence[float]
    ) -> tuple[list[list[Found]], list[dict[Span, bool]]]:
        """What `score` and the tagger's `find_entities` give."""
        cuts = [tagger.cut(text) for text in texts]
        text_of = {window: text for text, cut in zip(texts, cuts, strict=True) for window in cut}
        split = partial(in_finer_words, tagger.windower)
        found: dict[Window, list[Found]] = {}

        def on_states(windows: Sequence[Window], states: Any) -> None:
            finer = [split(text_of[window], window) for window in windows]
            found.update(zip(windows, self.find_in(states, finer, floors), strict=True))

        entities = tagger.tag(texts, cuts, on_states)
        return [[span for window in cut for span in found[window]] for cut in cuts], entities


def in_finer_words(windower: Windower, text: str, window: Window) -> Window:
    """The same pieces, grouped by `split_words`. Words that share a piece, as "1990s" may, are one.

    A tagger's own words can be too coarse for a span: to some, "Paris," is one.
    """
    assert window.piece_offsets is not None
    # A tokenizer's offsets may stop short of a word's last accent.
    start, end = window.offsets[0, 0], window.offsets[-1, 1] + windower.config.word_characters
    words = np.array(split_words(text[start:end]), np.int64).reshape(-1, 2) + start
    starts, ends = window.piece_offsets.T
    first, stop = ends.searchsorted(words[:, 0], "right"), starts.searchsorted(words[:, 1])
    # A tokenizer drops some characters, and a tagger the end of a very long word.
    words, first, stop = (own[first < stop] for own in (words, first, stop))
    opens = first >= np.append(0, stop)[:-1]
    offsets = np.column_stack([words[opens, 0], words[np.roll(opens, -1), 1]])
    bounds = np.append(first[opens], stop[-1] if len(stop) else 0) + window.bounds[0]
    owned = range(*bounds[:-1].searchsorted(window.bounds[[window.owned.start, window.owned.stop]]))
    shapes, checksums = windower.describe(text, offsets.tolist())
    by_piece = np.zeros_like(window.pieces)
    by_piece[bounds[0] : bounds[-1]] = np.repeat(shapes, np.diff(bounds))
    return replace(
        window,
        offsets=offsets,
        bounds=bounds,
        owned=owned,
        shapes=by_piece,
        checksums=np.array(checksums, np.int64),
    )
