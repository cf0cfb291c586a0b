"""What the default method asks of the training loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cilner.model.span.head import with_no_entity
from cilner.model.span.model import SpanModel
from cilner.progress import Stage
from cilner.train import losses
from cilner.train.batch import Batch
from cilner.train.lessons import Lesson
from cilner.train.loop import Group, train
from cilner.train.methods import Method
from cilner.train.reader import Reader
from cilner.train.schedule import Schedule
from cilner.train.targets import Syllabus, Targets, make_targets

# The span losses are sums, scaled to about one sentence's worth so that the weights are plain.
PIECES_A_SENTENCE = 32
O_SPANS_AN_ENTITY = 2
HIGHEST_ENCODER_RATE = 2e-3


def fit(
    model: SpanModel,
    reader: Reader,
    batches: Sequence[Sequence[Lesson]],
    syllabus: Syllabus,
    schedule: Schedule,
    rng: np.random.Generator,
    stage: Stage,
    *,
    tune_encoder: bool,
) -> None:
    """Takes one optimiser step for each batch."""
    head = model.head
    shared = [weight for name, weight in head.named_parameters() if name not in ("rows", "bias")]
    slowing = schedule.head_slowing if tune_encoder else 1
    groups: list[Group] = [
        (shared, slowing * schedule.head_rate),
        ([head.rows, head.bias], slowing * schedule.row_rate),
    ]
    if tune_encoder:
        tuned = [weight for weight in model.encoder.parameters() if weight.requires_grad]
        # Narrow encoders bear, and need, a higher rate.
        rate = min(schedule.encoder_rate * 768 / model.encoder.width, HIGHEST_ENCODER_RATE)
        groups.append((tuned, rate))

    def loss_of(lessons: Sequence[Lesson]) -> Tensor:
        batch = Batch(lessons)
        spans, weights = batch.sample_spans(model.longest, rng)
        states = reader.read(lessons) if tune_encoder else reader.recall(lessons)
        vectors = model.represent(states, batch.windows, batch.by_window(spans))
        targets = make_targets(batch, spans, syllabus)
        return _loss(vectors, head.classify(vectors), targets, weights, syllabus.method, schedule)

    train(groups, batches, loss_of, stage)


def _loss(
    vectors: Tensor,
    logits: Tensor,
    targets: Targets,
    span_weights: NDArray[np.float32],
    method: Method,
    schedule: Schedule,
) -> Tensor:
    def tensor(array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(logits.device)

    outcomes, possible = with_no_entity(logits), tensor(targets.possible)
    each = losses.partial_label_loss(outcomes, possible)
    if method.distil or method.relabel:
        each = each + schedule.distillation_weight * losses.open_distillation_loss(
            outcomes, possible, tensor(targets.teacher), tensor(targets.untaught)
        )
    loss = each @ tensor(span_weights)
    loss = loss * PIECES_A_SENTENCE / schedule.batch_pieces
    if method.contrast:
        labels = tensor(targets.labels)
        chosen = _choose_for_contrast(logits.detach(), labels, tensor(targets.outside))
        loss = loss + schedule.contrast_weight * losses.o_contrastive_loss(
            vectors[chosen], labels[chosen], schedule.contrast_temperature
        )
    return loss


def _choose_for_contrast(logits: Tensor, labels: Tensor, outside: Tensor) -> Tensor:
    """The entities, and the unmarked spans that look most like one, as hidden types would."""
    entities = (labels != losses.NO_TYPE).nonzero()[:, 0]
    unmarked = outside.nonzero()[:, 0]
    count = min(O_SPANS_AN_ENTITY * len(entities), len(unmarked))
    return torch.cat([entities, unmarked[logits[unmarked].amax(dim=1).topk(count).indices]])
