"""From each word's scores for tags to one tag for each word, and from those to spans.

Tag 0 is O. In IO, row r has tag 1 + r. In BIO it has 1 + 2r to begin, and 2 + 2r to go on.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cilner.data import Span
from cilner.model.tagger import Found
from cilner.model.windows import Indices, Window
from cilner.text.tags import OUTSIDE, tags_to_spans

IO, BIO = 1, 2
"""A scheme is known by the number of tags that it gives a type."""


def best_bio_path(log_probabilities: NDArray[Any]) -> Indices:
    """Viterbi's likeliest tags in which each I follows a B or an I of its type."""
    words, tags = log_probabilities.shape
    inner = np.arange(2, tags, 2)
    best = np.full(tags, -np.inf)
    best[0] = 0
    came_from = np.zeros((words, tags), dtype=np.int64)
    for word in range(words):
        came_from[word] = best.argmax()
        came_from[word, inner] = inner - (best[inner - 1] >= best[inner])
        best = best[came_from[word]] + log_probabilities[word]
    path = [best.argmax()]
    for word in range(words - 1, 0, -1):
        path.append(came_from[word, path[-1]])
    return np.array(path[::-1], dtype=np.int64)


def merge_heads(tags: Indices, probabilities: NDArray[Any]) -> tuple[Indices, NDArray[Any]]:
    """AddNER's rule, given each word's best BIO tag from each head, and its probability.

    The likeliest tag that is not O wins, but an I that continues nothing counts as O.
    """
    path, scores = np.zeros(len(tags), dtype=np.int64), np.zeros(len(tags))
    for word in np.flatnonzero(tags.any(axis=1)):
        own, before = tags[word], path[word - 1] if word else 0
        stands = (own % 2 == 1) | ((own > 0) & ((own == before) | (own == before + 1)))
        if stands.any():
            head = (probabilities[word] * stands).argmax()
            path[word], scores[word] = own[head], probabilities[word, head]
    return path, scores


def read_path(
    window: Window, path: Indices, scores: NDArray[Any], scheme: int, floors: NDArray[Any]
) -> list[Found]:
    """The window's own entities whose mean score reaches their row's floor."""

    def name(tag: int) -> str:
        row, goes_on = divmod(tag - 1, scheme)
        return f"{'I' if goes_on or scheme == IO else 'B'}-{row}" if tag else OUTSIDE

    def place(words: Span) -> Found:
        start, end = window.offsets[words.start, 0], window.offsets[words.end - 1, 1]
        return int(start), int(end), int(words.label), float(scores[words.start : words.end].mean())

    entities = tags_to_spans([name(tag) for tag in path.tolist()])
    owned = (place(words) for words in entities if words.start in window.owned)
    return [found for found in owned if found[3] >= floors[found[2]]]
