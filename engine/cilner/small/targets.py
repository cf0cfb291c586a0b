"""What the student is to say: the teacher's spans, overruled by people's marks.

A passage to learn from is a `Document` whose spans have the student's targets as their scores.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from cilner.data import Document, Span
from cilner.model.tagger import Tagger
from cilner.text.passages import excerpt

THRESHOLD = 0.4
"""The student's, for every type."""
# A span that flat output leaves out has its target lowered, so that the student's scores alone
# put nested spans in the teacher's order.
NESTED_SHARE = 0.7
SHARE_REPLACED = 0.7
MOST_PASSAGES_JOINED = 3


def set_targets(passage: Document, candidates: Iterable[Span], teacher: Tagger) -> Document:
    """`teacher` only decodes. A score at its type's threshold becomes a target of one half."""
    spans = _overrule(passage, list(candidates), teacher)
    flat = set(teacher.decode(spans))

    def target(span: Span) -> Span:
        score, threshold = span.score or 0, teacher.thresholds[span.label]
        sure = float(np.interp(score, [0, threshold, 1], [0, 0.5, 1])) if score < 1 else 1
        return replace(span, score=sure * (1 if span in flat else NESTED_SHARE))

    return Document(passage.text, tuple(map(target, spans)))


def _overrule(passage: Document, guesses: list[Span], teacher: Tagger) -> list[Span]:
    if not (passage.spans or passage.checks or passage.rejected):
        return guesses
    ancestors = teacher.manifest.ancestors

    def with_ancestors(span: Span) -> list[Span]:
        above = sorted(ancestors.get(span.label, ()))
        return [Span(span.start, span.end, label) for label in (span.label, *above)]

    marks = {own for mark in passage.undisputed for own in with_ancestors(mark)}
    marks = {mark for mark in marks if mark.label in teacher.thresholds}
    found = {span.key for span in teacher.decode(guesses, nested=True)}
    retyped = {(mark.start, mark.end) for mark in marks if mark.key not in found}

    def is_ruled_out(span: Span) -> bool:
        is_checked = passage.is_checked(span) and not passage.is_unsure(span)
        return span not in marks and (is_checked or span in passage.rejected)

    return [replace(mark, score=1.0) for mark in sorted(marks)] + [
        guess
        for guess in guesses
        if Span(*guess.key) not in marks
        and (guess.start, guess.end) not in retyped
        and not any(map(is_ruled_out, with_ancestors(guess)))
    ]


def replace_mentions(passages: Sequence[Document], shuffler: random.Random) -> Iterator[Document]:
    """The passages again, with other mentions of the same types (Dai and Adel 2020).

    A few at a time are joined, so that a student of single sentences also suits paragraphs.
    """
    outermost = [_outermost(passage) for passage in passages]
    mentions = defaultdict(list)
    for passage, spans in zip(passages, outermost, strict=True):
        for span in spans:
            mentions[span.label].append(excerpt(passage, span.start, span.end))

    def stretches(index: int) -> Iterator[Document]:
        passage, at = passages[index], 0
        for span in outermost[index]:
            if shuffler.random() < SHARE_REPLACED:
                yield excerpt(passage, at, span.start)
                yield shuffler.choice(mentions[span.label])
                at = span.end
        yield excerpt(passage, at, len(passage.text))
        yield Document(" ")

    order = iter(shuffler.sample(range(len(passages)), len(passages)))
    while group := list(islice(order, shuffler.randint(1, MOST_PASSAGES_JOINED))):
        yield _join(stretch for index in group for stretch in stretches(index))


def entities_of(passage: Document) -> list[Span]:
    return [span for span in passage.spans if (span.score or 0) >= THRESHOLD]


def _outermost(passage: Document) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(entities_of(passage), key=lambda s: (s.start, -s.end, -(s.score or 0))):
        if not kept or kept[-1].end <= span.start:
            kept.append(span)
    return kept


def _join(stretches: Iterable[Document]) -> Document:
    text, spans = "", []
    for stretch in stretches:
        at = len(text)
        spans += [replace(s, start=at + s.start, end=at + s.end) for s in stretch.spans]
        text += stretch.text
    return Document(text, tuple(spans))
