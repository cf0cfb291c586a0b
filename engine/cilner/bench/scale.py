"""How time and memory grow from the usual size to ten times that, and how quickly --help answers.

Time is this process's processor time, which other programs disturb less than they do the clock.
"""

import gc
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter, process_time
from typing import TYPE_CHECKING, Any

from cilner.background import cilner_command
from cilner.bench.made_up import sentences, write_jsonl, write_tiny_encoder
from cilner.bench.memory import forget_peak, peak_megabytes
from cilner.cli.predicting import predict
from cilner.data import Check, Document, Span
from cilner.errors import InputError
from cilner.project import Project

if TYPE_CHECKING:
    from spacy.language import Language

Row = dict[str, Any]
Work = Callable[[], object]

LABELS = ("PER", "LOC", "ORG", "DRUG")
NEW_LABEL = "BANK"
GROWTH = 10
SENTENCES_A_STEP = 300
LONG_MARKED_CHARACTERS = 500_000
SEQUENCE = "eleven updates"
RUNS_OF_HELP = 10


def _many(count: int) -> list[str]:
    return [document.text for document in sentences(count, LABELS, seed=1)]


def _long(characters: int, between_words: str, between_sentences: str) -> list[str]:
    text = between_sentences.join(_many(characters // 60 + 1)).replace(" ", between_words)
    return [text[:characters]]


# Each input's usual size, in documents or characters, and how to make one of any size.
INPUTS: dict[str, tuple[int, Callable[[int], list[str]]]] = {
    "documents": (10_000, _many),
    "a long document": (10**6, partial(_long, between_words=" ", between_sentences="\n")),
    "no line breaks": (10**6, partial(_long, between_words=" ", between_sentences=" ")),
    "no spaces": (10**6, partial(_long, between_words="", between_sentences="")),
}


def run(encoder: str | None, only: Sequence[str], share: float) -> Iterator[Row]:
    def is_wanted(case: str) -> bool:
        return not only or any(part in case for part in only)

    with TemporaryDirectory(prefix="cilner-bench-") as name:
        workloads = _Workloads(Path(name), encoder)
        cases = {
            "update: sentences": (SENTENCES_A_STEP, workloads.update),
            "update: a long document": (LONG_MARKED_CHARACTERS, workloads.update_on_one_document),
        }
        for way, prepare in (("predict", workloads.predict), ("nlp.pipe", workloads.pipe)):
            for kind, (usual, make) in INPUTS.items():
                cases[f"{way}: {kind}"] = usual, partial(prepare, make)
        if not any(map(is_wanted, names := ("help", SEQUENCE, *cases))):
            raise InputError(f"--only: no case has such a name. They are {', '.join(names)}.")
        if is_wanted("help") and not getattr(sys, "frozen", False):  # a bundle has no `python`
            yield from _time_help()
        if is_wanted(SEQUENCE):
            count = max(round(share * SENTENCES_A_STEP), 2)
            yield {"case": SEQUENCE, **workloads.update_in_sequence(count)}
        for case in filter(is_wanted, cases):
            usual, prepare_case = cases[case]
            yield {"case": case, **_compare(prepare_case, max(round(share * usual), 1))}


def _compare(prepare: Callable[[int], Work], usual: int) -> Row:
    prepare(max(usual // 100, 1))()  # loading libraries would flatter the ratio
    seconds = []
    for size in (usual, GROWTH * usual):
        work = prepare(size)
        gc.collect()
        forget_peak()
        started = process_time()
        work()
        seconds.append(process_time() - started)
    return {
        "size": GROWTH * usual,
        "cpu_seconds": round(seconds[1], 1),
        "input_ratio": GROWTH,
        "time_ratio": round(seconds[1] / max(seconds[0], 1e-3), 1),
        "peak_mb": peak_megabytes(),
    }


class _Workloads:
    """A method that gives `Work` makes an input of some size for it, which is not timed."""

    def __init__(self, folder: Path, encoder: str | None) -> None:
        self._folder = folder
        self._given_encoder = encoder

    def update(self, count: int) -> Work:
        return partial(_update, self._marked(count))

    def update_on_one_document(self, characters: int) -> Work:
        """It adds a type, and each sentence has a check of its own, as the editor leaves them."""
        texts, spans, checks, at = [], [], [], 0
        for sentence in sentences(characters, [NEW_LABEL], seed=2):
            texts.append(sentence.text)
            spans += [Span(at + s.start, at + s.end, s.label) for s in sentence.spans]
            checks.append(Check(at, at + len(sentence.text), frozenset([NEW_LABEL])))
            if (at := at + len(sentence.text) + 1) >= characters:
                break
        folder = shutil.copytree(self._model, mkdtemp(dir=self._folder), dirs_exist_ok=True)
        project = Project(folder)
        project.import_documents("long", [Document("\n".join(texts), (*spans,), (*checks,))])
        return partial(_update, project)

    def update_in_sequence(self, count: int) -> Row:
        """Gives the last update's peak memory, and its ratio to the second's."""
        started, peaks = process_time(), []
        with Project.create(mkdtemp(dir=self._folder), encoder=self._encoder) as project:
            for step, label in enumerate("ABCDEFGHIJK"):
                project.import_documents(label, sentences(count, [label], seed=step))
                forget_peak()
                project.update(device="cpu", accept=True)
                list(project.predict(_many(count)))
                peaks.append(peak_megabytes())
        return {
            "size": count,
            "cpu_seconds": round(process_time() - started, 1),
            "peak_mb": peaks[-1],
            "memory_ratio": peaks[1] and peaks[-1] and round(peaks[-1] / peaks[1], 2),
        }

    def predict(self, make: Callable[[int], list[str]], size: int) -> Work:
        file = write_jsonl(self._folder / "in.jsonl", map(Document, make(size)))
        return partial(predict, self._model, file, device="cpu", output=self._folder / "out.jsonl")

    def pipe(self, make: Callable[[int], list[str]], size: int) -> Work:
        nlp, texts = self._nlp, make(size)
        return lambda: deque(nlp.pipe(texts), maxlen=0)

    @cached_property
    def _encoder(self) -> str:
        return self._given_encoder or str(write_tiny_encoder(self._folder / "encoder", LABELS))

    @cached_property
    def _model(self) -> Path:
        with self._marked(SENTENCES_A_STEP) as project:
            project.update(device="cpu", accept=True)
        return project.path

    @cached_property
    def _nlp(self) -> "Language":
        import spacy

        nlp = spacy.blank("en")
        nlp.add_pipe("cilner", config={"model": str(self._model)})
        return nlp

    def _marked(self, count: int) -> Project:
        project = Project.create(mkdtemp(dir=self._folder), encoder=self._encoder)
        project.import_documents("made up", sentences(count, LABELS, seed=count))
        return project


def _update(project: Project) -> None:
    with project:
        project.update(device="cpu")


def _time_help() -> Iterator[Row]:
    """Beside importing typer and rich. The best of several runs of each, taken in turns."""
    pages = ("--help", "predict --help")
    commands = [[*cilner_command(), *page.split()] for page in pages]
    commands.append([sys.executable, "-c", "import typer, rich"])
    rounds = [[_seconds(command) for command in commands] for _ in range(RUNS_OF_HELP)]
    *ours, theirs = map(min, zip(*rounds, strict=True))
    for page, seconds in zip(pages, ours, strict=True):
        yield {"case": f"cilner {page}", "time_ratio": round(seconds / theirs, 2)}


def _seconds(command: list[str]) -> float:
    started = perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return perf_counter() - started
