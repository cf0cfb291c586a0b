"""What the accepted version says of an update's lessons."""

from collections.abc import Iterable, Sequence

from torch import Tensor

from cilner.data import Span
from cilner.model.span.model import SpanModel
from cilner.relabel.hidden import find_hidden_entities
from cilner.relabel.opinion import Opinion
from cilner.train.batch import Batch, locate
from cilner.train.lessons import Lesson
from cilner.train.targets import Syllabus, settle


def consult(model: SpanModel, longest: int, lessons: Sequence[Lesson], states: Tensor) -> None:
    """Takes the teacher's opinion of the spans of up to `longest` words."""
    windows = [lesson.window for lesson in lessons]
    spans = [window.spans(longest) for window in windows]
    by_lesson = model.rate(states, windows, spans).cpu().split([len(own) for own in spans])
    for lesson, own, scores in zip(lessons, spans, by_lesson, strict=True):
        lesson.opinion = Opinion.of(own, scores.numpy(), keep=len(lesson.window.owned))


def relabel(lesson: Lesson, syllabus: Syllabus, least: float) -> None:
    if lesson.opinion is not None:
        known, _ = settle(Batch([lesson]), lesson.opinion.spans, syllabus)
        closed = (known | ~syllabus.inherited)[:, : lesson.opinion.scores.shape[1]]
        lesson.relabeled = find_hidden_entities(lesson.opinion, least, closed, lesson.marks)


def relabeled_spans(lessons: Iterable[Lesson], labels: Sequence[str]) -> list[Span]:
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
