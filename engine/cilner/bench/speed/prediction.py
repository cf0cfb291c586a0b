"""An adopted tagger's exports beside their peers, and beside what the CPU could do at best."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from time import time
from typing import Any, TypeVar

from cilner.bench.speed.contenders import Entities, Timing, time_spacy, time_transformers
from cilner.drift.scoring import count_agreement
from cilner.progress import OnProgress, Stage

Result = TypeVar("Result")
Row = dict[str, Any]

SPACY_PEER = "en_core_web_sm"


def compare(
    model: str, texts: Sequence[str], fast: Path | None, work: Path, on_progress: OnProgress
) -> list[Row]:
    """This process must be small still, as its children start from its count of memory."""
    stage = Stage(on_progress, "Timing prediction", 5)
    words = sum(len(text.split()) for text in texts)

    def timed(contender: Callable[..., Timing], name: object) -> Timing:
        timing = _in_new_process(contender, str(name), texts, time())
        stage.advance()
        return timing

    precision, limits = _in_new_process(_export, model, texts, work)
    stage.advance()
    pipeline, default = timed(time_transformers, model), timed(time_spacy, work / "export")

    def row(name: str, seconds: float) -> Row:
        ratio = round(pipeline.seconds / seconds, 2)
        return {"tagger": name, "words_a_second": round(words / seconds), "ratio": ratio}

    def measured(name: str, timing: Timing, source: Timing | None = None) -> Row:
        return row(name, timing.seconds) | {
            "words_a_cpu_second": round(words / max(timing.cpu_seconds, 1e-3)),
            "latency_ms": round(1000 * timing.latency),
            "start_up_s": round(timing.start_up, 1),
            "peak_mb": timing.peak_mb,
            "agreement": source and _f1(source.found, timing.found),
            "in_characters": source
            and _f1(source.in_characters or source.found, timing.in_characters or []),
        }

    rows = [
        measured(f"transformers pipeline, batch {pipeline.batch_size}", pipeline),
        measured(f"default export, {precision}", default, pipeline),
    ]
    if fast:
        rows.append(measured("fast export", timed(time_spacy, fast), default))
    if find_spec(SPACY_PEER):
        rows.append(measured(SPACY_PEER, timed(time_spacy, SPACY_PEER)))
    return rows + [row(f"limit in {name}", seconds) for name, seconds in limits.items()]


def _export(model: str, texts: Sequence[str], work: Path) -> tuple[str, dict[str, float]]:
    """Gives the precision chosen, and the seconds that the multiplications alone take in each."""
    import torch

    from cilner.adopt.hugging_face import TokenClassifier
    from cilner.errors import InputError
    from cilner.model.runtime.precision import choose_precision, measure_rates
    from cilner.project import Project

    with Project.create(work / "adopted", adopt=model) as project:
        tagger = project.tagger(device="cpu").adopted
        if not isinstance(tagger, TokenClassifier):
            raise InputError(f"--model {model}: it is no Hugging Face tagger. Name one that is.")
        precision = choose_precision(tagger.model.config.hidden_size)
        # This export must not count as the user's last one.
        os.environ["CILNER_HOME"] = str(work)
        project.export(work / "export")
    layers = (each for each in tagger.model.modules() if isinstance(each, torch.nn.Linear))
    pieces = sum(len(window.pieces) for text in texts for window in tagger.cut(text))
    operations = 2 * pieces * sum(layer.weight.numel() for layer in layers)
    limits = {name: operations / rate for name, rate in measure_rates(1024, 12).items()}
    return precision, limits


def _in_new_process(work: Callable[..., Result], *arguments: object) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _f1(expected: Entities, found: Entities) -> float:
    return round(100 * count_agreement(expected, found).f1, 1)
