"""The one training loop."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cilner.model.devices import needs_loss_scaling
from cilner.model.span_model import SpanModel
from cilner.progress import Stage
from cilner.train import losses
from cilner.train.lessons import Lesson
from cilner.train.reader import Reader
from cilner.train.schedule import Schedule, rate_factor
from cilner.train.targets import Syllabus, Targets, make_targets, sample_spans

# The span losses are sums, scaled to about one sentence's worth so that the weights are plain.
PIECES_A_SENTENCE = 32
O_SPANS_AN_ENTITY = 2


def train(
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
    groups = [
        {
            "params": list(model.head.parameters()),
            "lr": schedule.head_rate,
            "weight_decay": schedule.head_decay,
        }
    ]
    if tune_encoder:
        tuned = [weight for weight in model.encoder.parameters() if weight.requires_grad]
        # Narrow encoders bear, and need, a higher rate.
        rate = min(schedule.encoder_rate * 768 / model.encoder.width, schedule.head_rate)
        groups.append({"params": tuned, "lr": rate})
    optimiser = torch.optim.AdamW(
        groups, betas=(0.9, 0.98), weight_decay=0.0, fused=model.device.type != "mps"
    )
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda s: rate_factor(s, len(batches)))
    scaler = torch.GradScaler(enabled=needs_loss_scaling(model.device))

    for lessons in batches:
        targets = [
            make_targets(lesson, *sample_spans(lesson, model.longest, rng), syllabus)
            for lesson in lessons
        ]
        states = reader.read(lessons, schedule.noise) if tune_encoder else reader.recall(lessons)
        states = functional.dropout(states, schedule.dropout)
        windows = [lesson.window for lesson in lessons]
        vectors = model.represent(states, windows, [target.spans for target in targets])
        loss = _loss(model, vectors, targets, syllabus, schedule)
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        rates.step()
        stage.advance(loss=loss.item())


def _loss(
    model: SpanModel,
    vectors: Tensor,
    targets: Sequence[Targets],
    syllabus: Syllabus,
    schedule: Schedule,
) -> Tensor:
    def joined(name: str) -> Tensor:
        return torch.from_numpy(np.concatenate([getattr(t, name) for t in targets])).to(
            model.device
        )

    logits = model.head.classify(vectors)
    loss = losses.span_loss(logits, joined("hard"), joined("hard_weights"))
    if syllabus.method.distil:
        weights = joined("soft_weights")
        rated = weights.any(dim=1)
        loss = loss + schedule.distillation_weight * losses.distillation_loss(
            logits[rated], joined("soft")[rated], weights[rated], schedule.distillation_temperature
        )
    loss = loss * PIECES_A_SENTENCE / schedule.batch_pieces
    if syllabus.method.contrast:
        labels = joined("labels")
        chosen = _choose_for_contrast(logits.detach(), labels, joined("outside"))
        loss = loss + schedule.contrast_weight * losses.o_contrastive_loss(
            vectors[chosen], labels[chosen], schedule.contrast_temperature
        )
    return loss


def _choose_for_contrast(logits: Tensor, labels: Tensor, outside: Tensor) -> Tensor:
    """The entities, and the unmarked spans that look most like one: hidden types are among those."""
    entities = (labels != losses.NO_TYPE).nonzero()[:, 0]
    unmarked = outside.nonzero()[:, 0]
    count = min(O_SPANS_AN_ENTITY * len(entities), len(unmarked))
    return torch.cat([entities, unmarked[logits[unmarked].amax(dim=1).topk(count).indices]])
