"""The default method's loss on one batch: partial labels, distillation and contrast."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cilner.model.span.head import with_no_entity
from cilner.model.span.model import SpanModel
from cilner.model.windows import Flags, Indices
from cilner.relabel.teacher import renormalise
from cilner.train import losses
from cilner.train.constraints import LabelConstraints
from cilner.train.examples import Batch, Example, locate
from cilner.train.schedule import Schedule
from cilner.train.trainer import Trainer

# The span losses are sums. They are scaled to a sentence's worth, to match the contrastive mean.
PIECES_A_SENTENCE = 32
O_SPANS_AN_ENTITY = 2


def batch_loss(
    trainer: Trainer[SpanModel],
    constraints: LabelConstraints,
    schedule: Schedule,
    examples: Sequence[Example],
) -> Tensor:
    model, method, batch = trainer.model, trainer.method, Batch(examples)
    spans, weights = batch.sample_spans(model.longest, trainer.rng)
    vectors = model.represent(trainer.states(examples), batch.windows, batch.by_window(spans))
    logits = model.head.classify(vectors)
    targets = make_targets(batch, spans, constraints, distil=method.distil)
    possible, teacher, untaught, labels, outside = map(trainer.tensor, targets)

    outcomes = with_no_entity(logits)
    by_span = losses.partial_label_loss(outcomes, possible)
    if method.distil or method.relabel:
        distilled = losses.open_distillation_loss(outcomes, possible, teacher, untaught)
        by_span = by_span + schedule.distillation_weight * distilled
    loss = by_span @ trainer.tensor(weights) * PIECES_A_SENTENCE / schedule.batch_pieces
    if method.contrast:
        chosen = _choose_for_contrast(logits.detach(), labels, outside)
        loss = loss + schedule.contrast_weight * losses.o_contrastive_loss(
            vectors[chosen], labels[chosen], schedule.contrast_temperature
        )
    return loss


class Targets(NamedTuple):
    """Arrays with a line for each span. A column is a type, or for the last, no entity."""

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


def make_targets(
    batch: Batch, spans: Indices, constraints: LabelConstraints, *, distil: bool
) -> Targets:
    """People's work comes first, then relabeled entities, then the teacher's scores."""
    known, entity = constraints.settle(batch, spans)
    marked = np.asarray(entity.any(axis=1))
    possible = np.hstack([~known, ~marked[:, None]])
    is_kind_of = constraints.implies & ~np.eye(len(constraints.implies), dtype=bool)
    possible[marked, :-1] |= entity[marked] & ~(entity[marked] @ is_kind_of)

    teacher = np.zeros(known.shape, dtype=np.float32)
    untaught = possible.astype(np.float32)
    if len(batch.teacher_spans):
        untaught[~marked, :-1] *= constraints.openness * ~constraints.inherited
        # A span that the teacher did not keep is no entity of its types, and keeps its zeros.
        if distil:
            at, found = locate(spans, batch.teacher_spans)
            teacher[at, : batch.teacher_scores.shape[1]] = batch.teacher_scores[found]
            open_ = ~known[at] & ~marked[at, None] & constraints.inherited
            teacher[at] = renormalise(teacher[at], open_)
        at, found = locate(spans, batch.relabeled)
        if not distil:
            teacher[at, batch.relabeled[found, 2]] = 1
        # A relabeled span is an entity for certain. Its type keeps the teacher's distribution.
        teacher[at] /= teacher[at].sum(axis=1, keepdims=True).clip(min=1e-9)

    entities = np.vstack([batch.relabeled, batch.marks])
    labels = np.full(len(spans), losses.NO_TYPE)
    at, found = locate(spans, entities)
    labels[at] = entities[found, 2]
    return Targets(possible, teacher, untaught, labels, ~batch.touched(spans, entities))


def _choose_for_contrast(logits: Tensor, labels: Tensor, outside: Tensor) -> Tensor:
    """The entities, and the unmarked spans that look most like one, as hidden types would."""
    entities = (labels != losses.NO_TYPE).nonzero()[:, 0]
    unmarked = outside.nonzero()[:, 0]
    count = min(O_SPANS_AN_ENTITY * len(entities), len(unmarked))
    return torch.cat([entities, unmarked[logits[unmarked].amax(dim=1).topk(count).indices]])
