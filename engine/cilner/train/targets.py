"""What each span of a lesson should score for each type, and what is simply unknown."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cilner.model.windows import Indices
from cilner.train.lessons import Lesson
from cilner.train.losses import NO_TYPE
from cilner.train.methods import Method

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

# Longer spans are many and nearly all easy, so training samples them.
ALWAYS_TAUGHT_WORDS = 5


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


@dataclass(frozen=True, slots=True)
class Targets:
    """Arrays with a line for each of `spans`. They are made for one batch and then dropped."""

    spans: Indices
    hard: Floats
    hard_weights: Floats
    soft: Floats
    soft_weights: Floats
    labels: Indices
    """The row of each span that is an entity, else `NO_TYPE`."""
    outside: Flags
    """Whether the span shares no word with an entity."""


def sample_spans(lesson: Lesson, longest: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """The spans to teach this time, and for each the number of spans that it stands for."""
    spans = lesson.window.spans(longest)
    share = np.minimum((ALWAYS_TAUGHT_WORDS / (spans[:, 1] - spans[:, 0] + 1)) ** 2, 1)
    facts = np.vstack([lesson.marks, lesson.relabeled, lesson.rejected])
    share[np.isin(spans[:, 0], facts[:, 0]) | np.isin(spans[:, 1], facts[:, 1])] = 1
    if lesson.opinion is not None:
        share[locate(spans, lesson.opinion.spans)[0]] = 1
    kept = rng.random(len(spans)) < share
    return spans[kept], (1 / share[kept]).astype(np.float32)


def settle(lesson: Lesson, spans: Indices, syllabus: Syllabus) -> tuple[Flags, Flags]:
    """For each span and type: whether people's work settles it, and whether it is an entity."""
    known = lesson.checked(spans, len(syllabus.inherited))
    if not syllabus.method.honours_checks:
        known[:] = True
    entity = np.zeros_like(known)
    at, marks = locate(spans, lesson.marks)
    for index, row in zip(at, marks[:, 2], strict=True):
        known[index] |= syllabus.excludes[row]
    for first, last, row in lesson.unsure:
        known[_overlap(spans, first, last), row] = False
    for index, row in zip(at, marks[:, 2], strict=True):
        entity[index] |= syllabus.implies[row]
    at, rejected = locate(spans, lesson.rejected)
    known[at, rejected[:, 2]] = True
    entity[at, rejected[:, 2]] = False
    return known | entity, entity


def make_targets(lesson: Lesson, spans: Indices, weights: Floats, syllabus: Syllabus) -> Targets:
    """People's work comes first, then relabeled entities, then the teacher's scores."""
    known, entity = settle(lesson, spans, syllabus)
    at, relabeled = locate(spans, lesson.relabeled)
    known[at, relabeled[:, 2]] = entity[at, relabeled[:, 2]] = True

    soft = np.zeros(known.shape, dtype=np.float32)
    distilled = np.zeros_like(known)
    if lesson.opinion is not None:
        if syllabus.method.distil:
            at, rated = locate(
                spans, np.c_[lesson.opinion.spans, np.arange(len(lesson.opinion.spans))]
            )
            soft[at, : lesson.opinion.logits.shape[1]] = lesson.opinion.logits[rated[:, 2]]
            distilled[at] = syllabus.inherited & ~known[at]
        # What the teacher passed over is no entity of its types.
        known |= syllabus.inherited & ~distilled

    labels = np.full(len(spans), NO_TYPE)
    outside = np.ones(len(spans), dtype=bool)
    entities = np.vstack([lesson.relabeled, lesson.marks])
    at, placed = locate(spans, entities)
    labels[at] = placed[:, 2]
    for first, last, _ in entities:
        outside &= ~_overlap(spans, first, last)
    weights = weights[:, None]
    return Targets(
        spans,
        entity.astype(np.float32),
        known * weights,
        soft,
        distilled * weights,
        labels,
        outside,
    )


def locate(spans: Indices, lines: Indices) -> tuple[Indices, Indices]:
    """The `lines` whose first two columns are among the sorted `spans`, and their indices there."""
    keys, wanted = (array[:, 0] << 16 | array[:, 1] for array in (spans, lines))
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    found = keys[at] == wanted
    return at[found], lines[found]


def _overlap(spans: Indices, first: int, last: int) -> Flags:
    return (spans[:, 0] <= last) & (spans[:, 1] >= first)
