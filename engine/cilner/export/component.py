"""The spaCy pipe."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing import parent_process
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import get_current_ops

from cilner.errors import CilnerError
from cilner.export import storage
from cilner.export.annotate import Annotator
from cilner.export.colours import show_in_displacy
from cilner.export.locate import ModelSource
from cilner.export.scores import DEFAULT_SCORE_ATTR, register_score_attr
from cilner.model.bundle import Bundle
from cilner.model.tagger import Tagger
from cilner.rules.tagger import labels_of, load_tagger

__all__ = ["CilnerRecognizer"]

MOST_TOKENS_A_BATCH = 100_000


class CilnerRecognizer(Pipe):
    """Sets `doc.ents` and a span group from one version of a cilner model.

    The model that `model` names is read on first use, and only if no saved weights came first.
    """

    def __init__(
        self,
        name: str = "cilner",
        *,
        model: str | None = None,
        version: int | str | None = None,
        overwrite_ents: bool = False,
        spans_key: str | None = None,
        score_attr: str = DEFAULT_SCORE_ATTR,
        device: str | None = None,
        scorer: Callable[..., Any] | None = None,
        split_tokens: bool = True,
    ) -> None:
        self.name = name
        self.scorer = scorer
        self.device = device or _device_of_spacy()
        self._annotate = Annotator(spans_key, score_attr, overwrite_ents, split_tokens)
        self._model: ModelSource | Bundle | Tagger = ModelSource.of(model, version)
        self._process_id = os.getpid()
        self._was_unpickled = False
        register_score_attr(score_attr)

    @property
    def labels(self) -> tuple[str, ...]:
        """Empty where no model can be found: `spacy.load` asks before it reads the weights."""
        if isinstance(self._model, Tagger):
            return self._model.labels
        if isinstance(self._model, Bundle):
            return labels_of(self._model)
        try:
            return labels_of(self._model.read(quietly=True))
        except (CilnerError, OSError):
            return ()

    @property
    def tagger(self) -> Tagger:
        """The loaded model. Its spans are in characters, with no regard for spaCy's tokens."""
        if not isinstance(self._model, Tagger):
            return self._load(self._bundle())
        return self._model

    def use(self, bundle: Bundle) -> None:
        """Takes this model in place of any other. Its weights are read when they are needed."""
        self._model = bundle

    def __call__(self, doc: Doc) -> Doc:
        self._set_annotations([doc], self._tagger_for_this_process())
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        tagger = self._tagger_for_this_process()
        for docs in _batches(stream, batch_size):
            try:
                self._set_annotations(docs, tagger)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        model: str | None = None,
        version: int | str | None = None,
    ) -> None:
        """Loads the model that `[initialize.components.cilner]` names. With none, does nothing."""
        if model is not None or version is not None:
            source = ModelSource.of(model, version)
            if model is None and isinstance(self._model, ModelSource):
                source = ModelSource(self._model.path, version)
            self._load(source.read())

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        storage.write_folder(self._bundle(), Path(path))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        """Opens the weights now, as the folder may be gone by the first call."""
        self._load(Bundle.read(Path(path)))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return storage.to_bytes(self._bundle())

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        self._load(storage.from_bytes(bytes_data))
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name,), {**vars(self), "_model": self.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _process_id=os.getpid(), _was_unpickled=True)
        self._model = storage.from_bytes(state["_model"])
        register_score_attr(self._annotate.score_attr)

    def _bundle(self) -> Bundle:
        if isinstance(self._model, ModelSource):
            self._model = self._model.read()
        return self._model.to_bundle() if isinstance(self._model, Tagger) else self._model

    def _load(self, bundle: Bundle) -> Tagger:
        tagger = self._model = load_tagger(bundle, self.device)
        show_in_displacy(tagger.manifest)
        return tagger

    def _tagger_for_this_process(self) -> Tagger:
        """A forked copy of torch's thread pool deadlocks, and workers fill the cores anyway."""
        if os.getpid() != self._process_id or (self._was_unpickled and parent_process()):
            # A fast export never imports torch. A model that does so later reads the variable.
            os.environ["OMP_NUM_THREADS"] = "1"
            if torch := sys.modules.get("torch"):
                torch.set_num_threads(1)
        return self.tagger

    def _set_annotations(self, docs: Sequence[Doc], tagger: Tagger) -> None:
        for doc, found in zip(docs, tagger.candidates(doc.text for doc in docs), strict=True):
            self._annotate(doc, found, tagger, self.name)


def _batches(stream: Iterable[Doc], most_docs: int) -> Iterator[list[Doc]]:
    """spaCy asks for a thousand at a time, which for long ones would fill the memory."""
    batch: list[Doc] = []
    tokens = 0
    for doc in stream:
        batch.append(doc)
        tokens += len(doc)
        if len(batch) >= most_docs or tokens >= MOST_TOKENS_A_BATCH:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


def _device_of_spacy() -> str:
    """The CPU, unless `spacy.prefer_gpu` has chosen a GPU, which it makes torch's current one."""
    return "auto" if get_current_ops().name in ("cupy", "mps") else "cpu"
