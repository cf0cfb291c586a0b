"""Mention replacement (Dai and Adel 2020): copies of passages with other names in the marks.

The fewer the marks, the more of their passages are copied. `--without` calls it "stand-ins".
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle

from cilner.data import Check, Document, Span
from cilner.text.passages import excerpts, split_passages
from cilner.train.task import Task


def replace_mentions(task: Task, seed: int) -> list[Document]:
    """The names are the type's example terms, and then those that were marked elsewhere."""
    afresh = task.afresh
    marks = [(d, span) for d in task.new for span in d.undisputed if span.label in afresh]
    shuffler, names = random.Random(seed), {}
    for label in sorted({span.label for _, span in marks}):
        marked = [d.text[span.start : span.end] for d, span in marks if span.label == label]
        terms = task.terms.get(label, ())
        names[label] = cycle(
            [*shuffler.sample(terms, len(terms)), *shuffler.sample(marked, len(marked))]
        )
    passages = (
        passage
        for document in task.new
        for passage in excerpts(document, split_passages(document.text, document.spans))
    )
    usable = [(p, swapped) for p in passages if (swapped := _swappable(p, afresh))]
    chosen = shuffler.sample(range(len(usable)), round(task.scarcity * len(usable)))
    return [_rename(*usable[index], names) for index in sorted(chosen)]


def _swappable(passage: Document, labels: set[str]) -> list[Span]:
    """A mark that overlaps another mark or a check's edge has no plain place for a new name."""
    edges = [edge for check in passage.checks or () for edge in (check.start, check.end)]
    return sorted(
        span
        for span in passage.undisputed
        if span.label in labels
        and sum(map(span.overlaps, passage.spans)) == 1
        and not any(span.start < edge < span.end for edge in edges)
    )


def _rename(
    passage: Document, swapped: Sequence[Span], names: Mapping[str, Iterator[str]]
) -> Document:
    chosen = {span: next(names[span.label]) for span in swapped}
    text = passage.text
    for span in reversed(swapped):
        text = text[: span.start] + chosen[span] + text[span.end :]

    def moved(at: int) -> int:
        return at + sum(len(name) - (s.end - s.start) for s, name in chosen.items() if s.end <= at)

    def carried(spans: Sequence[Span]) -> tuple[Span, ...]:
        kept = (s for s in spans if s in chosen or not any(map(s.overlaps, chosen)))
        return tuple(Span(moved(s.start), moved(s.end), s.label) for s in kept)

    checks = tuple(Check(moved(c.start), moved(c.end), c.labels) for c in passage.checks or ())
    return Document(
        text, carried(passage.spans), checks, carried(passage.rejected), carried(passage.unsure)
    )
