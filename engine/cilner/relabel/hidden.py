"""Relabeling by the old model (Ma et al. 2023)."""

import numpy as np
from numpy.typing import NDArray

from cilner.model.windows import Indices
from cilner.relabel.opinion import Opinion


def find_hidden_entities(
    opinion: Opinion, least: float, known: NDArray[np.bool_], marks: Indices
) -> Indices:
    """The first word, last word and row of each entity that the teacher finds and nobody ruled on.

    `known` says, for each of the opinion's spans and types, whether a person's work settles it.
    A span's scores for the other types must add up to `least`.
    A guess may lie inside or round one of the `marks` or a surer guess, but not across it.
    """
    scores = np.where(known, 0, opinion.scores)
    rows = scores.argmax(axis=1)
    best = scores.sum(axis=1)
    taken: list[list[int]] = marks.tolist()
    likely = np.flatnonzero(best >= least)
    for index in likely[np.argsort(-best[likely], kind="stable")]:
        guess = [*opinion.spans[index].tolist(), int(rows[index])]
        if not any(_exclude(guess, other) for other in taken):
            taken.append(guess)
    return np.array(taken[len(marks) :], dtype=np.int64).reshape(-1, 3)


def _exclude(one: list[int], other: list[int]) -> bool:
    (first, last, row), (other_first, other_last, other_row) = one, other
    if last < other_first or other_last < first:
        return False
    nests = (first - other_first) * (last - other_last) <= 0 and one[:2] != other[:2]
    return not nests or row == other_row
