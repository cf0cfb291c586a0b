"""Times updates and prediction on a GPU and on the CPU, and runs the GPU's checks."""

import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import torch

from cilner.bench import gpu_checks
from cilner.bench.gpu_checks import LABELS, Trial, Unfit, mixed_sentences
from cilner.bench.made_up import write_tiny_encoder
from cilner.model.runtime.devices import choose_device
from cilner.project import Project

Row = dict[str, Any]

_BASE = {"vocab_size": 50265, "hidden_size": 768, "num_attention_heads": 12}
# The sizes of the two English defaults, but for the smaller one's vocabulary.
SHAPES = {
    name: _BASE | {"intermediate_size": 3072, "num_hidden_layers": layers}
    for name, layers in (("usual", 6), ("larger", 12))
}
SECONDS_TO_PREDICT = 1.5


def run(device_name: str | None, encoder: str | None, sentences: int) -> Iterator[Row]:
    """A row as each step ends, whatever became of the others. The CPU's slow turn comes last."""
    device = str(choose_device(device_name))
    with tempfile.TemporaryDirectory(prefix="cilner-bench-") as folder, ExitStack() as projects:
        work = Path(folder)

        @cache
        def weights(name: str) -> str:
            return encoder or str(write_tiny_encoder(work / name, LABELS, **SHAPES[name]))

        @cache
        def project(name: str, device: str) -> Project:
            path = Path(tempfile.mkdtemp(dir=work))
            made = projects.enter_context(Project.create(path, encoder=weights(name)))
            # Other text for each device, so that none finds the other's work in a cache.
            made.import_documents("made up", mixed_sentences(sentences, seed=len(device)))
            return made

        def timed(name: str, device: str) -> Row:
            row = _reported(lambda: _time(project(name, device), device))
            return {"encoder": name, "device": device, **row}

        def checked(claim: str, check: Callable[[Trial], str]) -> Row:
            row = _reported(lambda: {"detail": check(Trial(project(first, device), device))})
            return {"check": claim, **row}

        first, *others = [encoder] if encoder else SHAPES
        _reported(partial(_warm_up, device))
        yield timed(first, device)
        for claim, check in gpu_checks.CHECKS.items():
            yield checked(claim, check)
        for name in others:
            yield timed(name, device)
        for name in (first, *others) if device != "cpu" else ():
            yield timed(name, "cpu")


def _reported(step: Callable[[], Row]) -> Row:
    try:
        return {"outcome": "passed", **step()}
    except Unfit as reason:
        return {"outcome": "skipped", "detail": str(reason)}
    except gpu_checks.Failure as failure:
        return {"outcome": "failed", "detail": str(failure)}
    except Exception as error:
        traceback.print_exception(error, limit=-8)
        return {"outcome": "failed", "detail": f"{type(error).__name__}: {error}"}


def _warm_up(device: str) -> Row:
    """Loading libraries is no part of the first update's time."""
    with tempfile.TemporaryDirectory(prefix="cilner-bench-") as folder:
        encoder = write_tiny_encoder(Path(folder) / "encoder", LABELS)
        with Project.create(Path(folder) / "project", encoder=str(encoder)) as project:
            project.import_documents("made up", mixed_sentences(3, seed=0))
            project.update(device=device)
    return {}


def _time(project: Project, device: str) -> Row:
    on_cuda = device.startswith("cuda")
    if on_cuda:
        torch.cuda.reset_peak_memory_stats(device)
    started = perf_counter()
    project.update(device=device, accept=True)
    update_seconds = perf_counter() - started

    tagger = project.tagger(device=device)
    texts = [document.text for document in mixed_sentences(100 if device == "cpu" else 2000, 1)]
    list(tagger.predict(texts[: len(texts) // 5]))
    rounds, started = 0, perf_counter()
    while perf_counter() - started < SECONDS_TO_PREDICT:
        list(tagger.predict(texts))
        rounds += 1
    words = rounds * sum(len(text.split()) for text in texts)
    row = {
        "update_seconds": round(update_seconds, 1),
        "words_a_second": round(words / (perf_counter() - started)),
        "gpu_peak_mb": torch.cuda.max_memory_allocated(device) // 10**6 if on_cuda else None,
    }
    project.close()
    return row
