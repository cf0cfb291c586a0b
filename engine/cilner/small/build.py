"""Teaches a student to answer as a version does, and measures how well it does."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from cilner.data import Document, Span
from cilner.drift.scoring import Counts, count_agreement, evaluate
from cilner.fast.runtime import Network, rows_by_window
from cilner.model.bundle import Manifest
from cilner.model.numpy_head import Floats
from cilner.model.tagger import Tagger, in_chunks
from cilner.model.windows import Window, Windower
from cilner.progress import OnProgress, Stage
from cilner.small.encoder import make_encoder
from cilner.small.report import TRIAL_SHARE, TypeReport
from cilner.small.tagger import SmallScorer
from cilner.small.targets import THRESHOLD, entities_of, replace_mentions, set_targets
from cilner.small.training import Example, train_head
from cilner.text.words import LONGEST_MARK, split_words

# Every span up to the limit costs time, so the rare longest entities are given up.
SHARE_WITHIN_THE_LIMIT = 0.999
LEAST_SPAN_LIMIT = 4
CHARACTERS_WITH_COPIES = 1_500_000
MOST_COPIES = 2
_NO_SCORE_ENCLOSES = 2.0


@dataclass(frozen=True, slots=True)
class Labelled:
    """A passage with people's marks, and the teacher's candidates in it."""

    passage: Document
    candidates: Sequence[Span]


def teach(
    source: Manifest, encoder: str, to_learn: Sequence[Labelled], on_progress: OnProgress
) -> tuple[Tagger, Tagger]:
    """The student, and one of only `TRIAL_SHARE` of the text, to show what more text would do."""
    Stage(on_progress, "Loading the student")
    decoder, manifest = Tagger(source, None), _student_manifest(source, encoder)
    passages = [set_targets(own.passage, own.candidates, decoder) for own in to_learn]
    random.Random(0).shuffle(passages)
    network, windower = make_encoder(encoder, [passage.text for passage in passages])
    reader = _Reader(network, windower, manifest.labels, _span_limit(passages))
    examples: list[list[Example]] = []

    def student(own: Sequence[Document], title: str) -> Tagger:
        examples.extend(reader.read(own[len(examples) :], on_progress))
        copies = reader.read(_copies(own), on_progress)
        joined = [example for group in (*examples, *copies) for example in group]
        head = train_head(joined, reader.longest, len(manifest.rows), title, on_progress)
        return Tagger(manifest, SmallScorer(network, head.to_onnx(), windower, reader.longest))

    trial = student(passages[: round(TRIAL_SHARE * len(passages))], "Training on a quarter")
    return student(passages, "Training the student"), trial


def compare(
    student: Tagger, source: Manifest, to_check: Sequence[Labelled]
) -> dict[str, TypeReport]:
    decoder, passages = Tagger(source, None), [own.passage for own in to_check]
    found = list(student.predict(passage.text for passage in passages))
    expected = [decoder.decode(own.candidates) for own in to_check]
    on_marks = [
        evaluate(0, zip(passages, side, strict=True), source.labels, source.ancestors).types
        for side in (found, expected)
    ]

    def only(label: str, side: list[list[Span]]) -> list[list[Span]]:
        return [[span for span in spans if span.label == label] for spans in side]

    return {
        label: TypeReport(
            count_agreement(only(label, expected), only(label, found)),
            *(types.get(label, Counts()) for types in on_marks),
        )
        for label in source.labels
    }


def measure_speed(tagger: Tagger, texts: Sequence[str]) -> int:
    """In words a second."""
    # The first call does what only a first call does, and is not timed.
    list(tagger.predict(texts[:1]))
    started = perf_counter()
    list(tagger.predict(texts))
    return round(count_words(texts) / (perf_counter() - started))


def count_words(texts: Sequence[str]) -> int:
    return sum(len(split_words(text)) for text in texts)


def _student_manifest(source: Manifest, encoder: str) -> Manifest:
    """The targets already hold the source's thresholds, and its choice among nested spans."""
    live = {row.name: row for row in source.rows if not row.retired}
    rows = tuple(
        replace(row, threshold=THRESHOLD, adopted=None, adopted_threshold=0.0)
        for row in live.values()
    )
    return Manifest(
        SmallScorer.family,
        source.version,
        encoder,
        source.lang,
        rows,
        enclosing_score=_NO_SCORE_ENCLOSES,
    )


def _span_limit(passages: Sequence[Document]) -> int:
    lengths = [len(split_words(p.text[s.start : s.end])) for p in passages for s in entities_of(p)]
    limit = np.quantile([1, *lengths], SHARE_WITHIN_THE_LIMIT, method="higher")
    return int(np.clip(limit, LEAST_SPAN_LIMIT, LONGEST_MARK))


def _copies(passages: Sequence[Document]) -> list[Document]:
    """The less text there is, the more copies of it."""
    size, shuffler = sum(len(passage.text) for passage in passages), random.Random(0)
    share = min(max(CHARACTERS_WITH_COPIES / size - 1, 0.1), MOST_COPIES)
    copies = [copy for _ in range(MOST_COPIES) for copy in replace_mentions(passages, shuffler)]
    return copies[: round(len(copies) * share / MOST_COPIES)]


@dataclass(frozen=True, slots=True)
class _Reader:
    """The head learns from the very states that it will be given, rounding included."""

    network: Network
    windower: Windower
    labels: Sequence[str]
    longest: int

    def read(self, passages: Sequence[Document], on_progress: OnProgress) -> list[list[Example]]:
        def keep(states: Floats, windows: Sequence[Window]) -> list[NDArray[np.float16]]:
            return [own.astype(np.float16) for own in rows_by_window(states, windows)]

        stage, remaining = Stage(on_progress, "Encoding", len(passages)), iter(passages)
        examples: list[list[Example]] = []
        for texts in in_chunks(passage.text for passage in passages):
            cuts = [self.windower.cut(text, self.longest) for text in texts]
            states = self.network.read([window for cut in cuts for window in cut], keep)
            examples += [
                [Example.of(w, states[w], passage.spans, self.labels, self.longest) for w in cut]
                for cut, passage in zip(cuts, remaining, strict=False)
            ]
            stage.advance(len(texts))
        return examples
