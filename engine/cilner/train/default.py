"""One update of a span model, from marked documents to thresholds."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from cilner.data import Document, Span
from cilner.errors import NothingToLearnError
from cilner.model.span.model import SpanModel
from cilner.model.span.profiles import Profiles
from cilner.progress import OnProgress, Stage, ignore_progress
from cilner.train.calibration import calibrate
from cilner.train.kinship import describe_overlap, find_overlaps, make_syllabus
from cilner.train.lessons import Lesson, fit_span_limit, make_lessons
from cilner.train.methods import Method
from cilner.train.objective import fit
from cilner.train.profiling import Profiler
from cilner.train.reader import Reader, Use
from cilner.train.schedule import DEFAULT_SCHEDULE, Schedule
from cilner.train.stand_ins import make_stand_ins
from cilner.train.task import Learnt, Task
from cilner.train.teacher import consult, relabel, relabeled_spans

EPOCHS_AFRESH = 4.0


def learn(
    model: SpanModel,
    task: Task,
    method: Method,
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
    schedule: Schedule = DEFAULT_SCHEDULE,
) -> Learnt:
    """Changes `model` in place. As it comes in, it is the teacher."""
    ask_teacher = partial(consult, model, model.longest)
    warnings = fit_span_limit(model, [*task.new, *task.replayed])
    stand_ins = make_stand_ins(task, seed) if "stand-ins" in method.parts else []
    by_document, new, replayed = _make_lessons(model, task, stand_ins)
    background = [own for document in task.background for own in _lessons_of(model, task, document)]
    lessons = [*new, *replayed]
    reader, syllabus = Reader(model), make_syllabus(task, method)
    profiler = Profiler(model, syllabus)
    consults = syllabus.inherited.any() and (method.relabel or method.distil)
    uses: list[Use] = [profiler.gather, ask_teacher] if consults else [profiler.gather]
    reader.show(lessons, uses, Stage(on_progress, "Reading", len(lessons)))

    overlaps = find_overlaps(new, task.thresholds, syllabus)
    syllabus = make_syllabus(task, method, overlaps)
    warnings += [describe_overlap(task.labels[a], task.labels[b]) for a, b in overlaps]
    if method.relabel:
        for lesson in lessons:
            relabel(lesson, syllabus, schedule.relabel_score)

    _open_rows(model, task)
    schedule = _adapt(schedule, task, method)
    rng = np.random.default_rng(seed % 2**63)

    def teach(name: str, effort: float, *, tune_encoder: bool) -> None:
        batches = schedule.plan(new, replayed, rng, method.effort * effort)
        stage = Stage(on_progress, name, len(batches))
        fit(model, reader, batches, syllabus, schedule, rng, stage, tune_encoder=tune_encoder)

    with torch.random.fork_rng():
        torch.manual_seed(seed)
        teach("Training", 1, tune_encoder=False)
        if method.values["encoder"] == "tuned":
            teach("Tuning the encoder", schedule.tuning, tune_encoder=True)
            # The profiles described the states as they were.
            model.profiles = Profiles.empty(model.encoder.width, len(task.labels)).to(model.device)
            reader, profiler = Reader(model), Profiler(model, syllabus)
            reader.show(lessons, [profiler.gather], Stage(on_progress, "Rereading", len(lessons)))
        reader.show(background, [profiler.gather], Stage(ignore_progress, "", len(background)))
        profiler.finish(task)
        thresholds = calibrate(model, reader, lessons, syllabus, rng, on_progress)
    return Learnt(thresholds, [relabeled_spans(own, task.labels) for own in by_document], warnings)


def _lessons_of(
    model: SpanModel, task: Task, document: Document, learnt: Collection[Span] = ()
) -> list[Lesson]:
    row_of = {label: row for row, label in enumerate(task.labels) if label not in task.retired}
    return list(make_lessons(document, model.cut(document.text), row_of, learnt))


def _make_lessons(
    model: SpanModel, task: Task, stand_ins: Sequence[Document]
) -> tuple[list[list[Lesson]], list[Lesson], list[Lesson]]:
    """Those of each new document, all the new ones, and the replayed ones."""
    by_document = [_lessons_of(model, task, d, task.learnt.get(d.text, ())) for d in task.new]
    new = [lesson for lessons in by_document for lesson in lessons]
    new += [lesson for d in stand_ins for lesson in _lessons_of(model, task, d, d.spans)]
    replayed = [lesson for d in task.replayed for lesson in _lessons_of(model, task, d, d.spans)]
    if not (new or replayed):
        raise NothingToLearnError("The newly marked text has no words. Import or mark some more.")
    return (by_document, new, replayed) if new else (by_document, replayed, [])


def _adapt(schedule: Schedule, task: Task, method: Method) -> Schedule:
    if not method.continues:
        schedule = replace(schedule, least_epochs=EPOCHS_AFRESH)
    if task.thresholds:
        schedule = schedule.continued()
    return schedule.resumed() if task.head_start else schedule


def _open_rows(model: SpanModel, task: Task) -> None:
    """From here on the model is the student."""
    model.exclusive = True
    model.add_rows(len(task.labels) - len(task.thresholds))
    for label in task.relearn:
        if (row := task.labels.index(label)) < len(task.thresholds):
            model.reset_row(row)
    for label in task.retired:
        # Its profile would go on claiming the entities of whatever type has taken its place.
        model.profiles.forget(task.labels.index(label))
    if task.head_start:
        model.load_head(task.head_start)
