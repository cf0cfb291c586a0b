"""One update of a span model, from marked documents to thresholds."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from cilner.data import Span
from cilner.errors import NothingToLearnError
from cilner.model.memory import in_parts_that_fit
from cilner.model.span_model import SpanModel
from cilner.progress import OnProgress, Stage, ignore_progress
from cilner.relabel.hidden import find_hidden_entities
from cilner.relabel.opinion import Opinion
from cilner.train.batch import Batch, locate
from cilner.train.calibration import calibrate
from cilner.train.kinship import find_overlaps, make_syllabus
from cilner.train.lessons import Lesson, fit_span_limit, make_lessons
from cilner.train.methods import Method
from cilner.train.objective import fit
from cilner.train.reader import Reader
from cilner.train.schedule import DEFAULT_SCHEDULE, Schedule
from cilner.train.targets import Syllabus, settle
from cilner.train.task import Learnt, Task

LESSONS_TO_CALIBRATE_ON = 400


def learn(
    model: SpanModel,
    task: Task,
    method: Method,
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
    schedule: Schedule = DEFAULT_SCHEDULE,
) -> Learnt:
    """Changes `model` in place. As it comes in, it is the teacher."""
    teacher_longest = model.longest
    warnings = fit_span_limit(model, [*task.new, *task.replayed])
    row_of = {label: row for row, label in enumerate(task.labels) if label not in task.retired}
    by_document = [list(make_lessons(d, model.cut(d.text), row_of)) for d in task.new]
    new = [lesson for lessons in by_document for lesson in lessons]
    replayed = [
        lesson for d in task.replayed for lesson in make_lessons(d, model.cut(d.text), row_of)
    ]
    if not new:
        new, replayed = replayed, []
    if not new:
        raise NothingToLearnError("The newly marked text has no words. Import or mark some more.")

    rng = np.random.default_rng(seed % 2**63)
    lessons = [*new, *replayed]
    # The caches fill in this order, so past their size they hold a fair sample.
    shuffled = [lessons[index] for index in rng.permutation(len(lessons))]
    reader, syllabus = Reader(model), make_syllabus(task, method)
    consult = syllabus.inherited.any() and (method.relabel or method.distil)
    stage = Stage(on_progress, "Reading", len(lessons))
    _read(model, reader, shuffled, teacher_longest if consult else None, stage)

    overlaps = find_overlaps(new, task.thresholds, syllabus)
    syllabus = make_syllabus(task, method, overlaps)
    warnings += [_describe_overlap(task.labels[a], task.labels[b]) for a, b in overlaps]
    if method.relabel:
        for lesson in lessons:
            _relabel(lesson, task.thresholds, syllabus, schedule.relabel_score)

    model.head.add_rows(len(task.labels) - len(task.thresholds))
    for label in task.relearn:
        model.head.reset_row(row_of[label])
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        # The head learns alone first. That is cheap, and spares the encoder a new row's errors.
        kept = ([*filter(reader.remembers, group)] for group in (new, replayed))
        phases = {
            "Fitting the head": (
                schedule.plan(next(kept), next(kept), rng, method.effort * schedule.head_reading),
                False,
            ),
            "Training": (schedule.plan(new, replayed, rng, method.effort), True),
        }
        for name, (batches, tune_encoder) in phases.items():
            if tune_encoder and not schedule.encoder_rate:
                continue
            stage = Stage(on_progress, name, len(batches))
            fit(model, reader, batches, syllabus, schedule, rng, stage, tune_encoder=tune_encoder)
        sample = shuffled[:LESSONS_TO_CALIBRATE_ON]
        stage = Stage(on_progress, "Calibrating", len(sample))
        thresholds = calibrate(model, reader, sample, syllabus, task.thresholds, stage)
    return Learnt(thresholds, [_relabeled_spans(own, task.labels) for own in by_document], warnings)


@torch.no_grad()
def _read(
    model: SpanModel, reader: Reader, lessons: Sequence[Lesson], longest: int | None, stage: Stage
) -> None:
    """Fills the reader's caches, and takes the teacher's opinion of spans up to `longest` words."""

    def read(batch: Sequence[Lesson]) -> None:
        states = reader.read_first(batch)
        if longest is not None:
            windows = [lesson.window for lesson in batch]
            spans = [window.spans(longest) for window in windows]
            logits = model.head.classify(model.represent(states, windows, spans)).cpu()
            by_lesson = logits.split([len(own) for own in spans])
            for lesson, own, rated in zip(batch, spans, by_lesson, strict=True):
                lesson.opinion = Opinion.of(own, rated.numpy(), keep=len(lesson.window.owned))

    for start in range(0, len(lessons), 1000):
        for batch in reader.batches(lessons[start : start + 1000]):
            in_parts_that_fit(read, batch)
            stage.advance(len(batch))


def _relabel(lesson: Lesson, thresholds: Sequence[float], syllabus: Syllabus, least: float) -> None:
    if lesson.opinion is not None:
        known, _ = settle(Batch([lesson]), lesson.opinion.spans, syllabus)
        closed = (known | ~syllabus.inherited)[:, : len(thresholds)]
        needed = np.maximum(thresholds, least).astype(np.float32)
        lesson.relabeled = find_hidden_entities(lesson.opinion, needed, closed, lesson.marks)


def _relabeled_spans(lessons: Iterable[Lesson], labels: Sequence[str]) -> list[Span]:
    spans = []
    for lesson in lessons:
        if lesson.opinion is not None:
            lines = lesson.relabeled
            at, _ = locate(lesson.opinion.spans, lines)
            scores = lesson.opinion.scores[at, lines[:, 2]].tolist()
            offsets = lesson.window.characters(lines).tolist()
            for (start, end), row, score in zip(offsets, lines[:, 2], scores, strict=True):
                spans.append(Span(start, end, labels[row], round(score, 4)))
    return spans


def _describe_overlap(narrow: str, broad: str) -> str:
    return (
        f"Nearly every {narrow} was a {broad} to the accepted version. If {narrow} is a kind of "
        f"{broad}, say so, and both will be kept: "
        f"`cilner types PROJECT edit {narrow} --parent {broad}`."
    )
