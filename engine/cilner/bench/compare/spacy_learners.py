"""What people do with spaCy today: a pipe for each step, or one pipe that rehearses."""

import random
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import filter_spans, minibatch
from thinc.api import Adam, fix_random_seed

from cilner.atomic import atomic_write
from cilner.bench.compare.job import Job
from cilner.bench.compare.learner import Learner, Update
from cilner.bench.compare.metrics import Relabeling
from cilner.bench.compare.protocols import at_most
from cilner.bench.compare.rows import SPACY_CHAINED
from cilner.bench.compare.sequence import read_part
from cilner.data import Document, Span
from cilner.errors import ModelError
from cilner.progress import OnProgress, Stage

SENTENCES_A_BATCH = 8
SENTENCES_REHEARSED = 300
DROPOUT = 0.1
# Three times spaCy's usual rate, which is meant for many more batches than a step has.
LEARNING_RATE = 0.003


def open_spacy_learner(job: Job) -> Learner:
    return _Chained(job) if job.run.row == SPACY_CHAINED else _Rehearsing(job)


class _SpacyLearner(ABC):
    """A version is a step's number, and the `ner` pipe that the step trained."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._source = _load_source(job.options.spacy_pipeline, job.run.sequence.setting.lang)
        self._pipes: dict[int, Any] = {}
        if not job.run.steps:
            shutil.rmtree(job.state, ignore_errors=True)
        job.state.mkdir(exist_ok=True)

    def learn(self, step: int, documents: Sequence[Document], on_progress: OnProgress) -> Update:
        epochs = self._job.options.spacy_epochs
        fix_random_seed((self._job.run.seed + step) % 2**32)
        pipe, examples, relabeled = self._prepare(step, documents)
        optimiser = Adam(LEARNING_RATE, L2=0.01, use_averages=False)
        stage = Stage(on_progress, "Training", epochs * len(examples))
        for _ in range(epochs):
            for batch in minibatch(random.sample(examples, len(examples)), SENTENCES_A_BATCH):
                pipe.update(batch, drop=DROPOUT, sgd=optimiser)
                stage.advance(len(batch))
        with atomic_write(self._path(step)) as file:
            file.write(pipe.to_bytes(exclude=["vocab"]))
        self._pipes[step] = pipe
        return Update(step, relabeled=relabeled)

    def close(self) -> None:
        self._pipes.clear()

    @abstractmethod
    def _prepare(
        self, step: int, documents: Sequence[Document]
    ) -> tuple[Any, list[Example], list[Relabeling]]:
        """The pipe to train, its examples, and what was guessed to make them."""

    def _new_pipe(self, examples: Sequence[Example]) -> Any:
        """With all the pretrained pipe's weights, if there is one, but those for its types."""
        pipe = self._empty_pipe()
        pipe.initialize(lambda: examples, nlp=self._source)
        if self._source.has_pipe("ner"):
            pretrained: Any = self._source.get_pipe("ner")
            for layer in ("tok2vec", "lower"):
                pipe.model.get_ref(layer).from_bytes(pretrained.model.get_ref(layer).to_bytes())
        return pipe

    def _empty_pipe(self) -> Any:
        source = self._source
        config = source.config.interpolate()["components"].get("ner", {})
        return source.create_pipe("ner", config={k: v for k, v in config.items() if k == "model"})

    def _pipe(self, step: int) -> Any:
        if step not in self._pipes:
            saved = self._path(step).read_bytes()
            self._pipes[step] = self._empty_pipe().from_bytes(saved, exclude=["vocab"])
        return self._pipes[step]

    def _path(self, step: int) -> Path:
        return self._job.state / f"{step}.ner"

    def _example(self, text: str, spans: Iterable[Span]) -> Example:
        """A pipe cannot learn nested entities, so it gets the outer ones."""
        marked = self._source.make_doc(text)
        placed = (marked.char_span(*span.key, alignment_mode="expand") for span in spans)
        marked.set_ents(filter_spans(span for span in placed if span))
        return Example(self._source.make_doc(text), marked)


class _Chained(_SpacyLearner):
    """The oldest pipe reads first, and each later one keeps the entities that it is handed."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        # What the first so many pipes made of a text. They never change, so none reads it twice.
        self._read: dict[str, tuple[int, Doc]] = {}

    def predict(self, version: int, texts: Iterable[str]) -> Iterator[list[Span]]:
        read, texts = self._read, list(texts)
        read |= {text: (0, self._source.make_doc(text)) for text in texts if text not in read}
        for step in range(version + 1):
            if due := [doc for pipes, doc in read.values() if pipes == step]:
                read |= {doc.text: (step + 1, doc) for doc in self._pipe(step).pipe(due)}
        return (_entities(read[text][1]) for text in texts)

    def keep(self, version: int) -> None:
        """Every pipe stays in use."""

    def _prepare(
        self, step: int, documents: Sequence[Document]
    ) -> tuple[Any, list[Example], list[Relabeling]]:
        examples = [self._example(document.text, document.spans) for document in documents]
        return self._new_pipe(examples), examples, []


class _Rehearsing(_SpacyLearner):
    """Pseudo-rehearsal: the pipe marks its old types, in the new text and in some earlier text."""

    def predict(self, version: int, texts: Iterable[str]) -> Iterator[list[Span]]:
        return map(_entities, self._pipe(version).pipe(map(self._source.make_doc, texts)))

    def keep(self, version: int) -> None:
        self._pipes.pop(version - 1, None)
        self._path(version - 1).unlink(missing_ok=True)

    def _prepare(
        self, step: int, documents: Sequence[Document]
    ) -> tuple[Any, list[Example], list[Relabeling]]:
        if step == 0:
            examples = [self._example(document.text, document.spans) for document in documents]
            return self._new_pipe(examples), examples, []
        seen = [Document(d.text) for n in range(step) for d in read_part(self._job.texts, n)]
        mixed = [*documents, *at_most(SENTENCES_REHEARSED, seen, f"rehearsal {step}")]
        found = self.predict(step - 1, [document.text for document in mixed])
        guesses = [
            Relabeling(d, [span for span in spans if not any(map(span.overlaps, d.spans))])
            for d, spans in zip(mixed, found, strict=True)
        ]
        pipe = self._pipe(step - 1)
        for label in self._job.run.sequence.tasks[step]:
            pipe.add_label(label)
        examples = [self._example(g.known.text, [*g.known.spans, *g.guessed]) for g in guesses]
        return pipe, examples, guesses[: len(documents)]


def _load_source(name: str | None, lang: str) -> Language:
    if name is None:
        return spacy.blank(lang)
    try:
        source = spacy.load(name)
    except OSError as error:
        raise ModelError(
            f"--spacy-pipeline {name}: spaCy finds no such package or folder. Install it first."
        ) from error
    model = source.config["components"].get("ner", {}).get("model")
    if model is None or "Listener" in model["tok2vec"]["@architectures"]:
        raise ModelError(
            f"--spacy-pipeline {name}: it has no ner pipe with a word encoder of its own. "
            "Use one such as en_core_web_md."
        )
    return source


def _entities(doc: Doc) -> list[Span]:
    return [Span(entity.start_char, entity.end_char, entity.label_) for entity in doc.ents]
