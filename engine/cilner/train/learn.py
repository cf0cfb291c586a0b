"""One update of a span model, from marked documents to thresholds."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from cilner.data import Document, Span
from cilner.errors import NothingToLearnError
from cilner.model.memory import in_parts_that_fit
from cilner.model.profiles import Profiles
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
from cilner.train.profiling import Profiler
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

    def lessons_of(document: Document, learnt: Collection[Span]) -> list[Lesson]:
        return list(make_lessons(document, model.cut(document.text), row_of, learnt))

    by_document = [lessons_of(d, task.learnt.get(d.text, ())) for d in task.new]
    new = [lesson for lessons in by_document for lesson in lessons]
    replayed = [lesson for d in task.replayed for lesson in lessons_of(d, d.spans)]
    if not new:
        new, replayed = replayed, []
    if not new:
        raise NothingToLearnError("The newly marked text has no words. Import or mark some more.")

    rng = np.random.default_rng(seed % 2**63)
    lessons = [*new, *replayed]
    reader, syllabus = Reader(model), make_syllabus(task, method)
    profiler = Profiler(model, syllabus)
    consults = syllabus.inherited.any() and (method.relabel or method.distil)
    readers = [profiler.gather, *[partial(_consult, model, teacher_longest)] * bool(consults)]
    _read(reader, lessons, readers, Stage(on_progress, "Reading", len(lessons)))

    overlaps = find_overlaps(new, task.thresholds, syllabus)
    syllabus = make_syllabus(task, method, overlaps)
    warnings += [_describe_overlap(task.labels[a], task.labels[b]) for a, b in overlaps]
    if method.relabel:
        for lesson in lessons:
            _relabel(lesson, task.thresholds, syllabus, schedule.relabel_score)

    model.add_rows(len(task.labels) - len(task.thresholds))
    for label in task.relearn:
        model.reset_row(row_of[label])
    with torch.random.fork_rng():
        torch.manual_seed(seed)

        def teach(name: str, effort: float, *, tune_encoder: bool) -> None:
            batches = schedule.plan(new, replayed, rng, method.effort * effort)
            stage = Stage(on_progress, name, len(batches))
            fit(model, reader, batches, syllabus, schedule, rng, stage, tune_encoder=tune_encoder)

        teach("Training", 1, tune_encoder=False)
        if method.values.get("encoder") == "tuned":
            teach("Tuning the encoder", schedule.tuning, tune_encoder=True)
            # The profiles described the states as they were, and cannot follow them.
            model.profiles = Profiles.empty(model.encoder.width, len(task.labels)).to(model.device)
            reader, profiler = Reader(model), Profiler(model, syllabus)
            _read(reader, lessons, [profiler.gather], Stage(on_progress, "Rereading", len(lessons)))
        if "profiles" in method.parts:
            profiler.finish()
        else:
            model.profiles.counts.zero_()
        sample = [lessons[i] for i in rng.permutation(len(lessons))[:LESSONS_TO_CALIBRATE_ON]]
        stage = Stage(on_progress, "Calibrating", len(sample))
        thresholds = calibrate(model, reader, sample, syllabus, task.thresholds, stage)
    return Learnt(thresholds, [_relabeled_spans(own, task.labels) for own in by_document], warnings)


@torch.no_grad()
def _read(
    reader: Reader,
    lessons: Sequence[Lesson],
    uses: Sequence[Callable[[Sequence[Lesson], Tensor], None]],
    stage: Stage,
) -> None:
    """Shows the lessons' states to each of `uses`."""

    def read(part: Sequence[Lesson]) -> None:
        states = reader.recall(part)
        for use in uses:
            use(part, states)

    for batch in reader.batches(lessons):
        in_parts_that_fit(read, batch)
        stage.advance(len(batch))


def _consult(model: SpanModel, longest: int, lessons: Sequence[Lesson], states: Tensor) -> None:
    """Takes the teacher's opinion of the spans of up to `longest` words."""
    windows = [lesson.window for lesson in lessons]
    spans = [window.spans(longest) for window in windows]
    by_lesson = model.rate(states, windows, spans).cpu().split([len(own) for own in spans])
    for lesson, own, scores in zip(lessons, spans, by_lesson, strict=True):
        lesson.opinion = Opinion.of(own, scores.numpy(), keep=len(lesson.window.owned))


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
