"""Shares texts out to Ray's workers, and gathers their entities in order.

Only texts and the model's bytes travel. Files are read and written by the caller, so workers need
no shared disk, ids and meta stay as they are, and bad input is explained as it always is.
"""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any

from cilner.cluster.connection import LOCAL, connected
from cilner.data import Span
from cilner.errors import CilnerError, InputError
from cilner.model.bundle import Bundle
from cilner.model.tagger import in_chunks
from cilner.rules.tagger import load_tagger

Row = dict[str, Any]

# Input is held a round at a time. Each round starts its workers afresh, so it should be long.
CHARACTERS_A_ROUND = 100_000_000
DOCUMENTS_A_ROUND = 250_000


@contextmanager
def on_ray(
    address: str, bundle: Bundle, device: str | None, workers: int | None
) -> Iterator[Callable[..., Iterator[list[Span]]]]:
    """Gives a function that answers as `Tagger.predict` would."""
    if device not in (None, "auto", "cpu", "cuda"):
        raise InputError(f"--device {device}: Ray picks each worker's card. Use cuda or cpu.")
    in_memory = Bundle(bundle.manifest, dict(bundle.parts))
    # Ray prints its news, such as a worker's death, where the results are meant to go.
    with redirect_stdout(sys.stderr), connected(address, workers):
        import ray

        resources = ray.cluster_resources()
        on_gpus = device == "cuda" or (device != "cpu" and "GPU" in resources)
        room = int(resources.get("GPU" if on_gpus else "CPU", 0))
        if address == LOCAL and not room:
            raise InputError("--device cuda: Ray finds no GPU on this machine. Use --device cpu.")
        # Another's cluster may grow to meet the demand, or only now be starting its workers.
        size = room if address == LOCAL else workers or max(room, 1)
        yield _Pool(ray.put(in_memory), on_gpus, min(size, workers or size)).predict


@dataclass(frozen=True, slots=True)
class _Pool:
    model: Any
    """A reference to the bundle in Ray's object store."""
    on_gpus: bool
    size: int

    def predict(self, texts: Iterable[str], *, nested: bool = False) -> Iterator[list[Span]]:
        from ray.exceptions import RayError

        for chunks in _rounds(texts):
            try:
                for answer in _in_order(self._dataset(chunks, nested).iter_rows()):
                    yield from ([Span(**span) for span in found] for found in json.loads(answer))
            except RayError as error:
                last_words = str(error).strip().rpartition("\n")[2]
                raise CilnerError(
                    f"Ray's workers failed: {last_words} Check that each machine has this release "
                    "of cilner, and memory enough for a model in each worker."
                ) from error

    def _dataset(self, chunks: list[list[str]], nested: bool) -> Any:
        from ray import data

        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        context = data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        size = min(self.size, len(chunks))
        rows = [{"number": n, "texts": json.dumps(chunk)} for n, chunk in enumerate(chunks)]
        return data.from_items(rows, override_num_blocks=len(rows)).map(
            Worker,
            fn_constructor_args=(self.model, "cuda" if self.on_gpus else "cpu", nested),
            compute=data.ActorPoolStrategy(min_size=1, initial_size=size, max_size=size),
            num_cpus=0 if self.on_gpus else 1,
            num_gpus=1 if self.on_gpus else 0,
        )


class Worker:
    """If one dies, Ray starts another and gives it the chunks that were under way."""

    def __init__(self, model: Any, device: str, nested: bool) -> None:
        import ray

        self._tagger = load_tagger(ray.get(model), device)
        self._nested = nested

    def __call__(self, row: Row) -> Row:
        found = self._tagger.predict(json.loads(row["texts"]), nested=self._nested)
        answer = [[span.to_json() for span in spans] for spans in found]
        return {"number": row["number"], "answer": json.dumps(answer)}


def _in_order(rows: Iterable[Row]) -> Iterator[str]:
    """Answers that come early wait here, so that a slow or dead worker holds up no other."""
    early, due = {}, 0
    for row in rows:
        early[row["number"]] = row["answer"]
        while due in early:
            yield early.pop(due)
            due += 1


def _rounds(texts: Iterable[str]) -> Iterator[list[list[str]]]:
    """Made of the chunks that one process would read, so that even the scores are the same."""
    chunks: list[list[str]] = []
    characters = documents = 0
    for chunk in in_chunks(texts):
        chunks.append(chunk)
        characters, documents = characters + sum(map(len, chunk)), documents + len(chunk)
        if characters >= CHARACTERS_A_ROUND or documents >= DOCUMENTS_A_ROUND:
            yield chunks
            chunks, characters, documents = [], 0, 0
    if chunks:
        yield chunks
