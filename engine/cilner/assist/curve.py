"""How the quick learner's F1 grows with the marks that it reads, and what that says."""

import random
from collections.abc import Sequence

from cilner.assist.learner import Background, QuickLearner, WordExample
from cilner.assist.results import CurvePoint, LearningCurve, Outlook
from cilner.drift.scoring import Counts, count_matches
from cilner.progress import OnProgress, Stage

SHARES = (0.25, 0.5, 0.75, 1.0)
FOLDS = 4
FEWEST_MARKED_PASSAGES = 10
FEWEST_HELD_OUT_MARKS = 40
MARKS_TO_TRUST_A_LEVEL = 80
GAIN_WORTH_MARKING_FOR = 0.03
HIGH_F1 = 0.9

Split = tuple[Sequence[WordExample], Sequence[WordExample]]


def learning_curve(
    label: str,
    examples: Sequence[WordExample],
    held_out: Sequence[WordExample],
    background: Background | None,
    on_progress: OnProgress,
) -> LearningCurve:
    """Scored on held-out marks where there are enough of them, else by cross-validation."""
    marked, others = _by_marks(examples, label)
    if len(marked) < FEWEST_MARKED_PASSAGES or not background:
        verdict = (
            f"Too few to tell. Mark {label} in at least {FEWEST_MARKED_PASSAGES} passages; "
            f"so far it is in {len(marked)}."
        )
        return LearningCurve(label, (), "too few", verdict, "cross-validation", 0)
    on_held_out = _count_marks(held_out, label) >= FEWEST_HELD_OUT_MARKS
    stage = Stage(on_progress, f"Drawing the curve of {label}", len(SHARES) * FOLDS)
    points = []
    for share in SHARES:
        counts, read = Counts(), 0
        for fold in range(FOLDS):
            taught, tested = _split(marked, others, fold, share, on_held_out)
            learner = QuickLearner.fit(taught, [label], background)
            for example in held_out if on_held_out else tested:
                guessed = learner.spans(example.words)
                counts += count_matches(example.said, guessed, [label], {}).get(label, Counts())
            read += _count_marks(taught, label)
            stage.advance()
        points.append(CurvePoint(share, round(read / FOLDS), round(counts.f1, 4)))
    marks = _count_marks(marked, label)
    outlook, verdict = judge(points, marks)
    if on_held_out:
        scored = _count_marks(held_out, label)
        return LearningCurve(label, tuple(points), outlook, verdict, "held-out marks", scored)
    return LearningCurve(label, tuple(points), outlook, verdict, "cross-validation", marks)


def judge(points: Sequence[CurvePoint], marks: int) -> tuple[Outlook, str]:
    """Goes by what the second half of the marks added."""
    half, whole = points[1].f1, points[-1].f1
    change = f"F1 was {half:.0%} with half the marks, and {whole:.0%} with all"
    if whole - half >= GAIN_WORTH_MARKING_FOR:
        return "rising", f"Keep marking: it is still learning. {change}."
    if whole >= HIGH_F1:
        return "level", f"Enough for an update. {change}."
    if marks < MARKS_TO_TRUST_A_LEVEL:
        return "rising", f"Keep marking: {marks} marks are too few to show a limit. {change}."
    return "level", (
        f"More marks of this kind add little. {change}. Try an update, which tunes the encoder "
        "too. If that is no better, check that the type is marked the same way throughout."
    )


def _by_marks(examples: Sequence[WordExample], label: str) -> Split:
    """Passages with a mark and those with only a check or rejection, each in random order."""
    shuffled = sorted(examples, key=lambda example: example.said.text)
    random.Random(0).shuffle(shuffled)
    marked = [example for example in shuffled if _count_marks([example], label)]
    unmarked = (example for example in shuffled if not _count_marks([example], label))
    return marked, [example for example in unmarked if example.targets(label)[1].any()]


def _split(
    marked: Sequence[WordExample],
    others: Sequence[WordExample],
    fold: int,
    share: float,
    teach_all: bool,
) -> Split:
    """Each fold teaches a different stretch, so that no point rests on one lucky draw."""
    taught: list[WordExample] = []
    tested: list[WordExample] = []
    for group in (marked, others):
        start, stop = (len(group) * edge // FOLDS for edge in (fold, fold + 1))
        usable = [*group[stop:], *group[: stop if teach_all else start]]
        taught += usable[: round(len(usable) * share)]
        tested += group[start:stop]
    return taught, tested


def _count_marks(examples: Sequence[WordExample], label: str) -> int:
    return sum(span.label == label for example in examples for span in example.said.undisputed)
