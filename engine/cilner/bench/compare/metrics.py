"""What is measured at each step, and the figures that follow from it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from cilner.data import Document, Span
from cilner.drift.scoring import Counts
from cilner.text.words import split_words, words_touched

Scores = Sequence[Sequence[Counts]]
"""For each task so far, the counts of each of its types."""


@dataclass(frozen=True, slots=True)
class Relabeling:
    """What one update made of one document's unmarked entities."""

    known: Document
    """With the marks that the update could read."""
    guessed: Sequence[Span]


def pooled(counts: Iterable[Counts]) -> Counts:
    return sum(counts, Counts())


def micro_f1(scores: Scores) -> float:
    return pooled(map(pooled, scores)).f1


def macro_f1(scores: Scores) -> float | None:
    return _mean_f1(counts for task in scores for counts in task)


def task_f1(scores: Scores) -> float | None:
    """Each task's types are pooled, and its F1 then counts once."""
    return _mean_f1(map(pooled, scores))


def first_task_f1(scores: Scores) -> float | None:
    return task_f1(scores[:1])


def forgetting(history: Sequence[Scores]) -> float | None:
    """The mean, over the tasks that were scored before the end, of best earlier F1 less final."""
    *earlier, final = ([pooled(task) for task in scores] for scores in history)
    falls = [
        max(before) - counts.f1
        for task, counts in enumerate(final)
        if counts.marks and (before := [step[task].f1 for step in earlier if task < len(step)])
    ]
    return fmean(falls) if falls else None


def count_relabeling(
    relabeling: Relabeling, truth: Document, old: Collection[str]
) -> tuple[Counts, Counts]:
    """The guesses against the old-type entities that were hidden: by entity, and by word."""
    words = split_words(truth.text)

    def by_word(spans: Iterable[Span]) -> set[object]:
        return {(at, s.label) for s in spans for at in words_touched(words, s.start, s.end)}

    given = set(relabeling.known.undisputed)
    hidden = {span for span in truth.spans if span.label in old} - given
    guessed = {Span(*span.key) for span in relabeling.guessed} - given
    return _compare({*guessed}, {*hidden}), _compare(by_word(guessed), by_word(hidden))


def _compare(guessed: set[object], true: set[object]) -> Counts:
    return Counts(len(guessed & true), len(guessed - true), len(true - guessed))


def _mean_f1(groups: Iterable[Counts]) -> float | None:
    """A group with no mark in the test text has no recall, and is left out."""
    scores = [counts.f1 for counts in groups if counts.marks]
    return fmean(scores) if scores else None
