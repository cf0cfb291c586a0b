"""What must hold on a GPU. Each check says what it saw, or raises."""

import gc
import json
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import torch

from cilner.background import cilner_command
from cilner.bench.made_up import sentences
from cilner.data import Document, Span, whole_text
from cilner.model.runtime.nvidia import VISIBLE
from cilner.model.span.model import SpanModel
from cilner.model.tagger import Tagger
from cilner.progress import ignore_progress
from cilner.project import Project
from cilner.train.default import learn
from cilner.train.methods import find_method
from cilner.train.schedule import Schedule
from cilner.train.task import Task
from cilner.train.trainer import Trainer

Result = TypeVar("Result")

LABELS = ("PER", "LOC", "ORG", "DRUG")
LEAST_AGREEMENT = 0.97


class Failure(Exception):
    """The claim does not hold."""


class Unfit(Exception):
    """The claim cannot be tried on this device."""


@dataclass(frozen=True, slots=True)
class Trial:
    """A project whose accepted version was trained on the device."""

    project: Project
    device: str

    def tagger(self, device: str | None = None) -> Tagger:
        versions = self.project.versions
        return Tagger.from_bundle(versions.bundle(versions.resolve(None)), device or self.device)


def mixed_sentences(count: int, seed: int) -> list[Document]:
    """Of several lengths, so that batches are padded."""
    return [
        document
        for number in range(count)
        for document in sentences(1, LABELS, seed * count + number, words=6 + number % 31)
    ]


def _answers_agree(trial: Trial) -> str:
    texts = _texts(100)
    texts.append(" ".join(texts[:20]))
    return _agreement(trial.tagger("cpu").predict(texts), trial.tagger().predict(texts))


def _loads_without_a_gpu(trial: Trial) -> str:
    texts = _texts(40)
    child = subprocess.run(
        [*cilner_command(), "predict", str(trial.project.path), "--device=cpu"],
        input="\n".join(texts),
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {VISIBLE: "-1"},
    )
    if child.returncode:
        raise Failure(f"`cilner predict` failed: {child.stderr[-600:]}")
    found = [[Span(**s) for s in json.loads(line)["spans"]] for line in child.stdout.splitlines()]
    return _agreement(trial.tagger().predict(texts), found)


def _attention_is_fused(trial: Trial) -> str:
    tagger = trial.tagger()
    with torch.autograd.profiler.profile() as profile:
        list(tagger.predict(_texts(20)))
    names = {event.key.removeprefix("aten::") for event in profile.key_averages()}
    kernels = sorted(name for name in names if name.startswith("_scaled_dot_product"))
    if not kernels or any("math" in name for name in kernels):
        raise Failure(f"it ran {', '.join(kernels) or 'plain matrix products'}")
    return ", ".join(kernels)


def _prediction_recovers(trial: Trial) -> str:
    _require_cuda(trial)
    tagger, texts = trial.tagger(), _texts(600)
    free, capped, errors = _free_then_capped(trial, lambda: list(tagger.predict(texts)))
    return f"{errors}; {_agreement(free, capped)}"


def _training_recovers(trial: Trial) -> str:
    """The usual batches are too small beside the weights for a cap to fall between the two."""
    _require_cuda(trial)
    marked = [replace(d, checks=whole_text(d.text, LABELS)) for d in sentences(64, LABELS, 2, 100)]
    schedule = Schedule(batch_pieces=8192)

    def train() -> None:
        model = SpanModel.from_pretrained(trial.project.encoder).to(trial.device)
        task = Task(LABELS, (), marked)
        learn(Trainer(model, task, find_method("default"), 0, ignore_progress), schedule)
        if not all(weight.isfinite().all() for weight in model.parameters()):
            raise Failure("some weights are no longer numbers")

    return f"{_free_then_capped(trial, train)[2]}; it stayed on the GPU"


def _update_retreats(trial: Trial) -> str:
    _require_cuda(trial)
    with Project.create(trial.project.path / "retreat", encoder=trial.project.encoder) as project:
        project.import_documents("made up", mixed_sentences(5, seed=3))
        with _capped(trial.device, room=2**20):
            device = project.update().version.details["device"]
    if device != "cpu":
        raise Failure(f"it ran on {device}, so the cap was not reached")
    return "with no room for the weights, the update was made on the CPU"


CHECKS: dict[str, Callable[[Trial], str]] = {
    "the CPU gives the same answers": _answers_agree,
    "the version loads with the GPU hidden": _loads_without_a_gpu,
    "attention is fused": _attention_is_fused,
    "prediction recovers from a full memory": _prediction_recovers,
    "training recovers from a full memory": _training_recovers,
    "an update that cannot fit moves to the CPU": _update_retreats,
}


def _texts(count: int) -> list[str]:
    return [document.text for document in mixed_sentences(count, seed=7)]


def _agreement(expected: Iterable[list[Span]], found: Iterable[list[Span]]) -> str:
    one, other = (
        {(number, span.key): span.score or 0 for number, spans in enumerate(side) for span in spans}
        for side in (expected, found)
    )
    gaps = [abs(one[key] - other[key]) for key in one.keys() & other.keys()]
    f1 = 2 * len(gaps) / max(len(one) + len(other), 1)
    seen = f"F1 {100 * f1:.1f} on {len(one)} entities, scores within {max(gaps, default=0):.3f}"
    if f1 < LEAST_AGREEMENT:
        raise Failure(seen)
    return seen


def _require_cuda(trial: Trial) -> None:
    if not trial.device.startswith("cuda"):
        raise Unfit("only CUDA's memory can be capped")


def _free_then_capped(trial: Trial, work: Callable[[], Result]) -> tuple[Result, Result, str]:
    """The work's result with all the memory, and with too little, and what that took."""
    statistics = partial(torch.cuda.memory_stats, trial.device)
    gc.collect()
    torch.cuda.reset_peak_memory_stats(trial.device)
    before = statistics()
    free = work()
    needed = statistics()["allocated_bytes.all.peak"] - before["allocated_bytes.all.current"]
    for share in (0.7, 0.4):
        with _capped(trial.device, room=int(share * needed)):
            capped = work()
        if errors := statistics()["num_ooms"] - before["num_ooms"]:
            room = f"{share:.0%} of the {needed // 10**6:,} MB that it takes"
            return free, capped, f"{errors} out-of-memory errors with {room}"
    raise Failure("memory never ran out, so nothing was shown")


@contextmanager
def _capped(device: str, room: int) -> Iterator[None]:
    """Holds this process to what it has, and `room` more. The card's own settings stay."""
    gc.collect()
    torch.cuda.empty_cache()
    index = torch.device(device).index or 0
    total = torch.cuda.mem_get_info(index)[1]
    allowed = torch.cuda.memory_reserved(index) + room
    torch.cuda.set_per_process_memory_fraction(min(allowed / total, 1.0), index)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, index)
