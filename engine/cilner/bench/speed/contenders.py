"""Times one tagger. Each gets a new process, so that its start and its memory are its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from time import perf_counter, process_time, time
from typing import Any

from cilner.bench.memory import peak_megabytes
from cilner.data import Span

Entities = list[list[Span]]
Tag = Callable[[Sequence[str]], Entities]

BATCH_SIZES = (1, 4, 8, 16, 32)
TEXTS_FOR_A_BATCH_SIZE = 32
TEXTS_FOR_LATENCY = 11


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


def time_transformers(model: str, texts: Sequence[str], started: float) -> Timing:
    from transformers import pipeline

    from cilner.model.hub import transformers_hushed

    with transformers_hushed(progress_bars=False):
        ner = pipeline("ner", model, aggregation_strategy="first", device="cpu")

    def tag(own: Sequence[str], batch_size: int = 1) -> Entities:
        answers = ner(list(own), batch_size=batch_size)
        return [[Span(e["start"], e["end"], e["entity_group"]) for e in each] for each in answers]

    start_up = _first_answer(tag, texts, started)
    sample = texts[:TEXTS_FOR_A_BATCH_SIZE]
    best = min(BATCH_SIZES, key=lambda size: _seconds(partial(tag, sample, size)))
    return _time(partial(tag, batch_size=best), texts, start_up, batch_size=best)


def time_spacy(name: str, texts: Sequence[str], started: float) -> Timing:
    import spacy

    nlp = spacy.load(name)

    def tag(own: Sequence[str]) -> Entities:
        return [[Span(e.start_char, e.end_char, e.label_) for e in d.ents] for d in nlp.pipe(own)]

    start_up = _first_answer(tag, texts, started)
    pipe: Any = dict(nlp.pipeline).get("cilner")
    return _time(tag, texts, start_up, in_characters=pipe and list(pipe.tagger.predict(texts)))


def _first_answer(tag: Tag, texts: Sequence[str], started: float) -> float:
    tag(texts[:1])
    return time() - started


def _time(tag: Tag, texts: Sequence[str], start_up: float, **more: Any) -> Timing:
    latency = median(_seconds(partial(tag, [text])) for text in texts[:TEXTS_FOR_LATENCY])
    wall, cpu = perf_counter(), process_time()
    found = tag(texts)
    wall, cpu = perf_counter() - wall, process_time() - cpu
    return Timing(found, wall, cpu, latency, start_up, peak_megabytes(), **more)


def _seconds(work: Callable[[], object]) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started
