"""What each span of a lesson should score for each type, and what is simply unknown."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cilner.model.windows import Indices
from cilner.relabel.opinion import among
from cilner.train.batch import Batch, locate
from cilner.train.losses import NO_TYPE
from cilner.train.methods import Method

Flags = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Syllabus:
    """How the types of one update stand to the teacher and to each other."""

    method: Method
    inherited: Flags
    """The rows on which the teacher is trusted."""
    implies: Flags
    """[a, b]: an entity of type a is also of type b."""
    excludes: Flags
    """[a, b]: a span marked as a is not of type b, even where nobody checked for b."""
    openness: float = 1.0
    """Where nobody checked for a new type, how good an answer it is beside no entity."""


@dataclass(frozen=True, slots=True)
class Targets:
    """Arrays with a line for each span. They are made for one batch and then dropped.

    A column is a type, or for the last, no entity.
    """

    possible: Flags
    """What the span may be, for all that people said of it."""
    teacher: NDArray[np.float32]
    """The teacher's probability of each type. The rest of 1 goes to the columns in `untaught`."""
    untaught: NDArray[np.float32]
    """Weights of the possible columns that the teacher cannot tell apart: new types, and none."""
    labels: Indices
    """The row of each span that is an entity, else `NO_TYPE`."""
    outside: Flags
    """Whether the span shares no word with an entity."""


def settle(batch: Batch, spans: Indices, syllabus: Syllabus) -> tuple[Flags, Flags]:
    """For each span and type: whether people's work settles it, and whether it is an entity."""
    known = batch.checked(spans, len(syllabus.inherited))
    if not syllabus.method.honours_checks:
        known[:] = True
    entity = np.zeros_like(known)
    at, found = locate(spans, batch.marks)
    np.logical_or.at(known, at, syllabus.excludes[batch.marks[found, 2]])
    np.logical_or.at(entity, at, syllabus.implies[batch.marks[found, 2]])
    for row in np.unique(batch.unsure[:, 2]):
        known[batch.touched(spans, batch.unsure[batch.unsure[:, 2] == row]), row] = False
    at, found = locate(spans, batch.rejected)
    known[at, batch.rejected[found, 2]] = True
    entity[at, batch.rejected[found, 2]] = False
    return known | entity, entity


def make_targets(batch: Batch, spans: Indices, syllabus: Syllabus) -> Targets:
    """People's work comes first, then relabeled entities, then the teacher's scores."""
    known, entity = settle(batch, spans, syllabus)
    marked = np.asarray(entity.any(axis=1))
    possible = np.hstack([~known, ~marked[:, None]])
    is_kind_of = syllabus.implies & ~np.eye(len(syllabus.implies), dtype=bool)
    possible[marked, :-1] |= entity[marked] & ~(entity[marked] @ is_kind_of)

    teacher = np.zeros(known.shape, dtype=np.float32)
    untaught = possible.astype(np.float32)
    if len(batch.rated):
        untaught[~marked, :-1] *= syllabus.openness * ~syllabus.inherited
        _ask_teacher(teacher, batch, spans, syllabus, ~known & ~marked[:, None])

    entities = np.vstack([batch.relabeled, batch.marks])
    labels = np.full(len(spans), NO_TYPE)
    at, found = locate(spans, entities)
    labels[at] = entities[found, 2]
    return Targets(possible, teacher, untaught, labels, ~batch.touched(spans, entities))


def _ask_teacher(
    teacher: NDArray[np.float32], batch: Batch, spans: Indices, syllabus: Syllabus, open_: Flags
) -> None:
    """What the teacher passed over is no entity of its types, and keeps its zeros."""
    if syllabus.method.distil:
        at, found = locate(spans, batch.rated)
        teacher[at, : batch.teacher_scores.shape[1]] = batch.teacher_scores[found]
        teacher[at] = among(teacher[at], open_[at] & syllabus.inherited)
    at, found = locate(spans, batch.relabeled)
    if not syllabus.method.distil:
        teacher[at, batch.relabeled[found, 2]] = 1
    # It is surely an entity. Which one stays as much in doubt as the teacher left it.
    teacher[at] /= teacher[at].sum(axis=1, keepdims=True).clip(min=1e-9)
