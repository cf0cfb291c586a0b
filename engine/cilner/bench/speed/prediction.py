"""A model's exports beside their peers, and beside what the CPU could do at best."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from time import time
from typing import Any, TypeVar

from cilner.bench.speed.contenders import Clock, Entities, Timing, time_spacy, time_transformers
from cilner.data import Document
from cilner.drift.scoring import count_agreement
from cilner.errors import InputError
from cilner.model.bundle import Bundle
from cilner.model.tagger import SharesEncoder, Tagger
from cilner.progress import OnProgress, Stage

Result = TypeVar("Result")
Row = dict[str, Any]

SPACY_PEER = "en_core_web_sm"


def compare(
    model: str,
    documents: Sequence[Document],
    exports: Mapping[str, Path],
    work: Path,
    on_progress: OnProgress,
    *,
    cpu_time: bool = False,
) -> list[Row]:
    """`exports` are by kind. Without a usual one, `model` is adopted and exported.

    This process must be small still, as its children start from its count of memory.
    """
    others = {kind: path for kind, path in exports.items() if kind != "usual"}
    stage = Stage(on_progress, "Timing prediction", 4 + len(others))
    texts = [document.text for document in documents]
    words = sum(len(text.split()) for text in texts)

    def timed(contender: Callable[..., Timing], name: object) -> Timing:
        timing = _in_new_process(contender, str(name), texts, Clock(time(), cpu_time))
        stage.advance()
        return timing

    usual = exports.get("usual") or _in_new_process(_export, model, work)
    precision, limits = _in_new_process(_limits, usual, texts, Clock(time(), cpu_time))
    stage.advance()
    pipeline, default = timed(time_transformers, model), timed(time_spacy, usual)

    def row(name: str, seconds: float) -> Row:
        ratio = round(pipeline.seconds / seconds, 2)
        return {"tagger": name, "words_a_second": round(words / seconds), "ratio": ratio}

    def measured(
        name: str, timing: Timing, source: Timing | None = None, export: Path | None = None
    ) -> Row:
        return row(name, timing.seconds) | {
            "words_a_cpu_second": round(words / max(timing.cpu_seconds, 1e-3)),
            "latency_ms": round(1000 * timing.latency),
            "start_up_s": round(timing.start_up, 1),
            "peak_mb": timing.peak_mb,
            "size_mb": export and _megabytes(export),
            "f1": _on_marks(documents, timing.found),
            "agreement": source and _f1(source.found, timing.found),
            "in_characters": source
            and _f1(source.in_characters or source.found, timing.in_characters or []),
        }

    source = None if "usual" in exports else pipeline
    rows = [
        measured(f"transformers pipeline, batch {pipeline.batch_size}", pipeline),
        measured(f"default export, {precision}", default, source, usual),
    ]
    for kind, path in others.items():
        rows.append(measured(f"{kind} export", timed(time_spacy, path), default, path))
    if find_spec(SPACY_PEER):
        # Its types share only some of their names with the file's, so an F1 would mislead.
        rows.append(measured(SPACY_PEER, timed(time_spacy, SPACY_PEER)) | {"f1": None})
    return rows + [row(f"limit in {name}", seconds) for name, seconds in limits.items()]


def _export(model: str, work: Path) -> Path:
    from cilner.adopt.hugging_face import TokenClassifier
    from cilner.project import Project

    with Project.create(work / "adopted", adopt=model) as project:
        if not isinstance(project.tagger(device="cpu").adopted, TokenClassifier):
            raise InputError(f"--model {model}: it is no Hugging Face tagger. Name one that is.")
        # This export must not count as the user's last one.
        os.environ["CILNER_HOME"] = str(work)
        return project.export(work / "export")


def _limits(export: Path, texts: Sequence[str], clock: Clock) -> tuple[str, dict[str, float]]:
    """Gives the precision chosen, and the seconds that the multiplications alone take in each."""
    from cilner.model.runtime.precision import AUTOMATIC, REDUCED, choose_precision, measure_rates

    tagger = Tagger.from_bundle(Bundle.read(export / "cilner"), "cpu")
    models: list[tuple[Any, Collection[str]]]
    own = None if isinstance(tagger.scorer, SharesEncoder) else tagger.scorer
    models = [(own, AUTOMATIC), (tagger.adopted, REDUCED)]
    operations, precision = 0, "fp32"
    for model, precisions in models:
        if stack := hasattr(model, "to_stack") and model.to_stack():
            pieces = sum(len(window.pieces) for text in texts for window in model.cut(text))
            linears = ((n.qkv, n.attention_output, n.intermediate, n.output) for n in stack.layers)
            operations += 2 * pieces * sum(each.weight.numel() for each in chain(*linears))
            precision = choose_precision(stack.width, precisions)
    rates = measure_rates(1024, 12, clock) if operations else {}
    return precision, {name: operations / rate for name, rate in rates.items()}


def _in_new_process(work: Callable[..., Result], *arguments: object) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _megabytes(export: Path) -> int:
    files = (path for path in export.rglob("*") if path.is_file() and path.suffix != ".whl")
    return round(sum(path.stat().st_size for path in files) / 1e6)


def _on_marks(documents: Sequence[Document], found: Entities) -> float | None:
    """F1 on the types that are marked in the file. None if the tagger finds none of them."""
    labels = {span.label for document in documents for span in document.spans}
    own = [[span for span in spans if span.label in labels] for spans in found]
    return _f1([list(document.spans) for document in documents], own) if any(own) else None


def _f1(expected: Entities, found: Entities) -> float:
    return round(100 * count_agreement(expected, found).f1, 1)
