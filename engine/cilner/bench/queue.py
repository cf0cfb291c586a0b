"""The queue against random order, with an annotator simulated from a fully labelled file."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cilner import formats
from cilner.assist import Assistant
from cilner.assist.features import Encode, Floats
from cilner.bench.annotator import Annotator
from cilner.data import Document, whole_text
from cilner.documents.holdout import text_key
from cilner.drift.scoring import Counts, count_matches
from cilner.errors import InputError
from cilner.formats.options import DEFAULT_OPTIONS, ignore_note
from cilner.progress import OnProgress
from cilner.project import Project

SHARE_FOR_TERMS = 0.1
SHARE_FOR_SCORING = 0.35
FEWEST_TO_SCORE = 50


@dataclass(frozen=True, slots=True)
class Settings:
    types: tuple[str, ...]
    queued: int = 100
    at_random: int = 300
    terms: int = 3


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one way of picking passages came to."""

    passages: int
    marks: dict[str, int]
    scores: dict[str, Counts]

    @property
    def f1(self) -> float:
        return sum(self.scores.values(), Counts()).f1


def run(
    path: Path,
    settings: Settings,
    seeds: Sequence[int],
    encoder: str,
    device: str | None,
    on_progress: OnProgress,
) -> dict[str, Any]:
    """The report of `cilner bench queue`, with a pair of runs for each seed."""
    from cilner.assist.encoding import WordEncoder

    gold = list(formats.read(path, DEFAULT_OPTIONS, ignore_note))
    known = sorted({span.label for document in gold for span in document.undisputed})
    settings = replace(settings, types=tuple(dict.fromkeys(settings.types)) or _rarest_types(gold))
    if not settings.types or not set(known).issuperset(settings.types):
        cause = "lacks one of those types" if settings.types else "has too few marks to pick types"
        raise InputError(f"{path} {cause}. Give --types from: {', '.join(known) or 'none marked'}.")
    encode = _Remembering(WordEncoder.pretrained(encoder, device))
    pairs = [_compare(gold, settings, seed, encoder, encode, on_progress) for seed in seeds]
    queued, at_random = zip(*pairs, strict=True)
    return {
        "types": list(settings.types),
        "terms": settings.terms,
        "encoder": encoder,
        "seeds": list(seeds),
        "queue": _summarise(queued),
        "random": _summarise(at_random),
    }


def _summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {
        "passages": outcomes[0].passages,
        "f1": round(fmean(outcome.f1 for outcome in outcomes), 4),
        "f1_by_seed": [round(outcome.f1, 4) for outcome in outcomes],
        "types": {
            label: {
                "marks": round(fmean(outcome.marks[label] for outcome in outcomes), 1),
                "f1": round(fmean(outcome.scores[label].f1 for outcome in outcomes), 4),
            }
            for label in outcomes[0].scores
        },
    }


def _compare(
    gold: Sequence[Document],
    settings: Settings,
    seed: int,
    encoder: str,
    encode: Encode,
    on_progress: OnProgress,
) -> tuple[Outcome, Outcome]:
    """The quick learner after passages from the queue, and after random ones.

    The file is cut in three: text that gives the example terms, text to mark, and text to score on.
    """
    rng = random.Random(seed)
    shuffled = list({text_key(document.text): document for document in gold}.values())
    rng.shuffle(shuffled)
    first, second = (round(len(shuffled) * s) for s in (SHARE_FOR_TERMS, 1 - SHARE_FOR_SCORING))
    for_terms, to_mark, to_score = shuffled[:first], shuffled[first:second], shuffled[second:]
    outcomes = []
    for count, from_queue in ((settings.queued, True), (settings.at_random, False)):
        with TemporaryDirectory() as folder, Project.create(folder, encoder=encoder) as project:
            for label in settings.types:
                project.types.add(label, terms=_phrases(for_terms, label)[: settings.terms])
            annotator = Annotator(project, to_mark, settings.types)
            assistant = Assistant(project, settings.types, encode=encode)
            if from_queue:
                annotator.mark_from_queue(assistant, count, on_progress)
            else:
                annotator.mark_at_random(count, rng)
            marks = assistant.refit(on_progress=on_progress).marks
            scores = _score(assistant, to_score, on_progress)
            outcomes.append(Outcome(annotator.passages, marks, scores))
    return outcomes[0], outcomes[1]


class _Remembering:
    """An encoder that reads a text only once, so that every run shares one reading of the file."""

    def __init__(self, encode: Encode) -> None:
        self._encode = encode
        self._known: dict[str, NDArray[np.float16]] = {}

    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        if new := [text for text in texts if text not in self._known]:
            for text, vectors in zip(new, self._encode(new), strict=True):
                self._known[text] = vectors.astype(np.float16)
        return [self._known[text].astype(np.float32) for text in texts]

    def is_rare(self, word: str) -> bool:
        return self._encode.is_rare(word)


def _rarest_types(gold: Iterable[Document]) -> tuple[str, ...]:
    """The rarest types that are still in enough documents to be scored."""
    found = Counter(label for d in gold for label in sorted({span.label for span in d.spans}))
    return tuple(label for label, n in reversed(found.most_common()) if n >= FEWEST_TO_SCORE)[:3]


def _phrases(documents: Iterable[Document], label: str) -> list[str]:
    spans = ((d, span) for d in documents for span in d.undisputed if span.label == label)
    return list(dict.fromkeys(d.text[span.start : span.end] for d, span in spans))


def _score(
    assistant: Assistant, gold: Sequence[Document], on_progress: OnProgress
) -> dict[str, Counts]:
    types = assistant.types
    totals = dict.fromkeys(types, Counts())
    found = assistant.guess([document.text for document in gold], on_progress=on_progress)
    for document, spans in zip(gold, found, strict=True):
        checked = Document(document.text, document.spans, whole_text(document.text, types))
        for label, counts in count_matches(checked, spans, types, {}).items():
            totals[label] += counts
    return totals
