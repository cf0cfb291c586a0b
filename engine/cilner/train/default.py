"""The default method, from examples to thresholds. `joint` and `finetune` are settings of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from cilner.data import Span
from cilner.model.span.lexicon import Lexicon
from cilner.model.span.model import SpanModel
from cilner.model.span.profiles import StreamingLDA
from cilner.relabel.teacher import find_hidden_entities, score_with_teacher
from cilner.train.calibration import calibrate
from cilner.train.constraints import LabelConstraints
from cilner.train.examples import Batch, Example, locate, windows_of
from cilner.train.lexicon import count_phrases
from cilner.train.mention_replacement import replace_mentions
from cilner.train.negatives import find_hard_negatives, split_off_empty
from cilner.train.objective import batch_loss
from cilner.train.profiles import LDAUpdate
from cilner.train.schedule import DEFAULT_SCHEDULE, Schedule
from cilner.train.task import Learnt, Task
from cilner.train.trainer import Group, Trainer

EPOCHS_AFRESH = 4.0
HIGHEST_ENCODER_RATE = 2e-3
# The other examples have been read many times by then.
HARD_NEGATIVE_COPIES = 3


def learn(trainer: Trainer[SpanModel], schedule: Schedule = DEFAULT_SCHEDULE) -> Learnt:
    model, task, method = trainer.model, trainer.task, trainer.method
    originals, new = trainer.examples, [*trainer.new]
    if "stand-ins" in method.parts:
        for copy in replace_mentions(task, trainer.seed):
            trainer.new += trainer.make_examples(copy, copy.spans)
    constraints = LabelConstraints(task, trainer.inherited, honours_checks=method.honours_checks)
    lda = LDAUpdate(model, constraints)

    # Until its rows change, the model is the accepted version, and so the teacher.
    ask_teacher = bool(trainer.kept) and (method.relabel or method.distil)
    _read(trainer, trainer.examples, lda, "Reading", ask_teacher=ask_teacher)
    trainer.warnings += constraints.allow_subtypes(trainer.new)
    if method.relabel:
        for example in trainer.examples:
            _relabel(example, constraints, schedule.relabel_score)

    trainer.new, empty = split_off_empty(trainer)
    if not task.thresholds:
        sample = trainer.read(trainer.examples[:200], _unpadded)
        model.head.standardise(torch.cat([pieces for _, pieces in sample]))
    _prepare_rows(model, task)
    schedule = _adapt(schedule, trainer)
    _fit(trainer, constraints, schedule)
    if hard := find_hard_negatives(trainer, constraints, empty):
        trainer.new += HARD_NEGATIVE_COPIES * hard
        _fit(trainer, constraints, schedule.resumed())
    if method.values["encoder"] == "tuned":
        trainer.tune_encoder(True)
        _fit(trainer, constraints, schedule)
        trainer.tune_encoder(False)
        # The LDA's sums were of the states before tuning.
        model.profiles = StreamingLDA.empty(model.encoder.width, trainer.types).to(model.device)
        lda = LDAUpdate(model, constraints)
        _read(trainer, trainer.examples, lda, "Rereading")

    _read(trainer, [own for d in task.background for own in trainer.make_examples(d)], lda)
    lda.finish(task, new, enabled="profiles" in method.parts)
    if "lexicon" in method.parts:
        unmarked_rows = [task.labels.index(label) for label in (*task.adopted, *task.retired)]
        count_phrases(model, originals, constraints, unmarked_rows)
    else:
        model.lexicon = Lexicon.empty(trainer.types)
    relabeled = [[*_relabeled_spans(own, task.labels)] for own in trainer.by_document]
    return Learnt(calibrate(trainer, constraints, empty), relabeled, trainer.warnings)


def _read(
    trainer: Trainer[SpanModel],
    examples: Sequence[Example],
    lda: LDAUpdate,
    stage: str | None = None,
    *,
    ask_teacher: bool = False,
) -> None:
    """One pass of the encoder gives both the marks' features and the teacher's scores."""

    def use(part: Sequence[Example], states: Tensor) -> None:
        lda.collect(part, states)
        if ask_teacher:
            windows, longest = windows_of(part), trainer.teacher_longest
            scores = score_with_teacher(trainer.model, states, windows, longest)
            for example, own in zip(part, scores, strict=True):
                example.teacher = own

    list(trainer.read(examples, use, stage))


def _unpadded(examples: Sequence[Example], states: Tensor) -> Tensor:
    """The words' pieces, without the special tokens round them."""
    bounds = (window.bounds for window in windows_of(examples))
    return torch.cat([own[b[0] : b[-1]] for own, b in zip(states, bounds, strict=True)])


def _relabel(example: Example, constraints: LabelConstraints, least: float) -> None:
    if teacher := example.teacher:
        known, _ = constraints.settle(Batch([example]), teacher.spans)
        closed = (known | ~constraints.inherited)[:, : teacher.scores.shape[1]]
        example.relabeled = find_hidden_entities(teacher, least, closed, example.marks)


def _prepare_rows(model: SpanModel, task: Task) -> None:
    """Adds the new types' rows, and resets those that are learnt afresh."""
    model.exclusive = True
    model.add_rows(len(task.labels) - len(task.thresholds))
    for label in task.relearn:
        if (row := task.labels.index(label)) < len(task.thresholds):
            model.reset_row(row)
    for label in task.retired:
        # Its profile would go on claiming the entities of whatever type has taken its place.
        model.forget_marks(task.labels.index(label))
    if task.warm_start:
        model.load_head(task.warm_start)


def _adapt(schedule: Schedule, trainer: Trainer[SpanModel]) -> Schedule:
    if not trainer.method.continues:
        schedule = replace(schedule, least_epochs=EPOCHS_AFRESH)
    if trainer.task.thresholds:
        schedule = schedule.continued()
    return schedule.resumed() if trainer.task.warm_start else schedule


def _fit(trainer: Trainer[SpanModel], constraints: LabelConstraints, schedule: Schedule) -> None:
    head, encoder = trainer.model.head, trainer.model.full_encoder()
    share, slowing = (schedule.tuning, schedule.head_slowing) if trainer.tuning else (1, 1)
    shared = [weight for name, weight in head.named_parameters() if name not in ("rows", "bias")]
    groups: list[Group] = [
        (shared, slowing * schedule.head_rate),
        ([head.rows, head.bias], slowing * schedule.row_rate),
    ]
    if trainer.tuning:
        # The rate is for a width of 768. Narrower encoders need a higher one.
        rate = min(schedule.encoder_rate * 768 / encoder.width, HIGHEST_ENCODER_RATE)
        groups.append(([weight for weight in encoder.parameters() if weight.requires_grad], rate))
    effort = trainer.method.effort * share
    batches = schedule.plan(trainer.new, trainer.replayed, trainer.rng, effort)
    stage = "Tuning the encoder" if trainer.tuning else "Training"
    trainer.fit(groups, batches, partial(batch_loss, trainer, constraints, schedule), stage)


def _relabeled_spans(examples: Sequence[Example], labels: Sequence[str]) -> Iterator[Span]:
    for example in examples:
        if teacher := example.teacher:
            lines = example.relabeled
            scores = teacher.scores[locate(teacher.spans, lines)[0], lines[:, 2]].tolist()
            offsets = example.window.characters(lines).tolist()
            for (start, end), row, score in zip(offsets, lines[:, 2], scores, strict=True):
                yield Span(start, end, labels[row], round(score, 4))
