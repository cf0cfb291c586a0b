"""From texts to a token classifier's windows, and from its logits to entities, without torch."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from tokenizers import Encoding

from cilner.adopt.corrections import SPELLING_WIDTH, Correctable, Reading, signs
from cilner.data import Span
from cilner.model.numpy_head import Floats
from cilner.model.windows import Window, Windower, encodable
from cilner.text.tags import OUTSIDE, split_tag, tags_to_spans

TEXTS_TOKENISED_AT_ONCE = 256
OnStates = Callable[[Sequence[Window], Any], None]
"""It is given each batch and its states. If a window is read again, the later states count."""


class FirstPieceTagger(Correctable, ABC):
    """It reads text as its own tokenizer does, and a word takes the tag of its first piece."""

    def __init__(self, windower: Windower, tags: Sequence[str]) -> None:
        self.windower = windower
        self.tags = list(tags)
        self.labels = list(dict.fromkeys(filter(None, (split_tag(tag)[1] for tag in tags))))

    @abstractmethod
    def _find_logits(self, windows: Sequence[Window], on_states: OnStates | None) -> Floats:
        """A line for each word that the windows own, in order."""

    def to_reading(self, window: Window, logits: Floats, states: Floats) -> Reading:
        """With corrections applied. `logits` are its own words', and `states` all its pieces'."""
        bounds = window.bounds[window.owned.start : window.owned.stop + 1]
        sums = np.add.reduceat(states[: bounds[-1]], bounds[:-1])
        means = sums / np.diff(bounds)[:, None].astype(np.float32)
        pieces = window.pieces.tolist()
        spellings = [signs(str(pieces[a:b]), SPELLING_WIDTH) for a, b in pairwise(bounds.tolist())]
        offsets, words = window.offsets[window.owned], np.hstack([spellings, means])
        return self.correct(Reading(offsets, logits, words, window.owned.start == 0))

    def find_entities(self, texts: Sequence[str]) -> list[dict[Span, bool]]:
        found: list[dict[Span, bool]] = []
        for group, encodings in self._tokenise(texts):
            found += self.tag(group, [self._arrange(encoding) for encoding in encodings])
        return found

    def tag(
        self, texts: Sequence[str], cuts: Sequence[list[Window]], on_states: OnStates | None = None
    ) -> list[dict[Span, bool]]:
        """`find_entities` for texts that have been `cut`."""
        entities: list[dict[Span, bool]] = [{} for _ in texts]
        for owner, start, end, label, score in self._decode(cuts, on_states):
            # Some tokenizers count the space before a word as part of it.
            if visible := (words := texts[owner][start:end]).strip():
                first = start + words.index(visible)
                entities[owner][Span(first, first + len(visible), label, score)] = False
        return entities

    def cut(self, text: str) -> list[Window]:
        return self._arrange(self._encode([text])[0])

    def _tokenise(self, texts: Sequence[str]) -> Iterator[tuple[Sequence[str], list[Encoding]]]:
        """Groups of texts. The later ones are tokenised while the model reads the first."""
        count = math.ceil(len(texts) / TEXTS_TOKENISED_AT_ONCE)
        size = math.ceil(len(texts) / count) if texts else 1
        groups = [texts[start : start + size] for start in range(0, len(texts), size)]
        with ThreadPoolExecutor(1) as beside:
            later = beside.map(self._encode, groups[1:])
            yield from ((group, self._encode(group)) for group in groups[:1])
            yield from zip(groups[1:], later, strict=True)

    def _encode(self, texts: Sequence[str]) -> list[Encoding]:
        tokenizer = self.windower.tokenizer
        return list(tokenizer.encode_batch([*map(encodable, texts)], add_special_tokens=False))

    def _arrange(self, encoding: Encoding) -> list[Window]:
        words: list[tuple[int, int]] = []
        pieces: list[list[int]] = []
        kept: list[tuple[int, int]] = []
        size, context = self.windower.most_pieces, self.windower.config.adopted_context_words
        previous = None
        for piece, word, (start, end) in zip(
            encoding.ids, encoding.word_ids, encoding.offsets, strict=True
        ):
            if word != previous:
                words.append((start, end))
                pieces.append([])
            words[-1], previous = (words[-1][0], end), word
            if len(pieces[-1]) < size // 8:
                pieces[-1].append(piece)
                kept.append((start, end))
        offsets = np.array(kept, np.int64)
        return self.windower.arrange(words, pieces, size, context, context, piece_offsets=offsets)

    def _decode(
        self, cuts: Sequence[list[Window]], on_states: OnStates | None
    ) -> Iterator[tuple[int, int, int, str, float]]:
        """Each entity's text, start, end, label and score. Python sees only the tagged words."""
        windows = [window for cut in cuts for window in cut]
        if not windows:
            return
        logits = self._find_logits(windows, on_states)
        best = logits.argmax(axis=1)
        scores = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)
        offsets = np.vstack([window.offsets[window.owned] for window in windows])
        owners = np.repeat(np.arange(len(cuts)), [sum(len(w.owned) for w in cut) for cut in cuts])
        tagged = np.flatnonzero(best != self.tags.index(OUTSIDE))
        breaks = np.flatnonzero((np.diff(tagged) > 1) | (np.diff(owners[tagged]) > 0)) + 1
        for run in np.split(tagged, breaks):
            for span in tags_to_spans([self.tags[tag] for tag in best[run].tolist()]):
                own = run[span.start : span.end]
                start, end = int(offsets[own[0], 0]), int(offsets[own[-1], 1])
                yield int(owners[own[0]]), start, end, span.label, float(scores[own].mean())
