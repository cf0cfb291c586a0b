"""Times one tagger. Each gets a new process, so that its start and its memory are its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from time import process_time, time
from typing import Any

from cilner.bench.memory import peak_megabytes
from cilner.data import Span

Entities = list[list[Span]]
Tag = Callable[[Sequence[str]], Entities]

BATCH_SIZES = (1, 4, 8, 16, 32)
TEXTS_FOR_A_BATCH_SIZE = 32
TEXTS_FOR_LATENCY = 11


@dataclass(frozen=True, slots=True)
class Clock:
    """It starts with the process that is timed."""

    started: float
    cpu_only: bool

    def __call__(self) -> float:
        return process_time() if self.cpu_only else time() - self.started

    def seconds(self, work: Callable[[], object]) -> float:
        before = self()
        work()
        return self() - before


@dataclass(frozen=True, slots=True)
class Timing:
    found: Entities
    seconds: float
    cpu_seconds: float
    latency: float
    start_up: float
    peak_mb: int | None
    batch_size: int | None = None
    in_characters: Entities | None = None
    """What `predict` gives, where `found` has grown to spaCy's tokens."""


def time_transformers(model: str, texts: Sequence[str], clock: Clock) -> Timing:
    from transformers import pipeline

    from cilner.model.hub import transformers_hushed

    with transformers_hushed(progress_bars=False):
        ner = pipeline("ner", model, aggregation_strategy="first", device="cpu")

    def tag(own: Sequence[str], batch_size: int = 1) -> Entities:
        answers = ner(list(own), batch_size=batch_size)
        return [[Span(e["start"], e["end"], e["entity_group"]) for e in each] for each in answers]

    start_up = _first_answer(tag, texts, clock)
    sample = texts[:TEXTS_FOR_A_BATCH_SIZE]
    best = min(BATCH_SIZES, key=lambda size: clock.seconds(partial(tag, sample, size)))
    return _time(partial(tag, batch_size=best), texts, clock, start_up, batch_size=best)


def time_spacy(name: str, texts: Sequence[str], clock: Clock) -> Timing:
    import spacy

    nlp = spacy.load(name)

    def tag(own: Sequence[str]) -> Entities:
        return [[Span(e.start_char, e.end_char, e.label_) for e in d.ents] for d in nlp.pipe(own)]

    start_up = _first_answer(tag, texts, clock)
    timing = _time(tag, texts, clock, start_up)
    # Only afterwards, or the timed pass would find every word in the tokenizer's cache.
    pipe: Any = dict(nlp.pipeline).get("cilner")
    return replace(timing, in_characters=pipe and list(pipe.tagger.predict(texts)))


def _first_answer(tag: Tag, texts: Sequence[str], clock: Clock) -> float:
    tag(texts[:1])
    return clock()


def _time(tag: Tag, texts: Sequence[str], clock: Clock, start_up: float, **more: Any) -> Timing:
    latency = median(clock.seconds(partial(tag, [text])) for text in texts[:TEXTS_FOR_LATENCY])
    seconds, cpu = clock(), process_time()
    found = tag(texts)
    seconds, cpu = clock() - seconds, process_time() - cpu
    return Timing(found, seconds, cpu, latency, start_up, peak_megabytes(), **more)
