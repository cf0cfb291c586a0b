"""Word vectors from the project's encoder. Only this module needs torch."""

from collections.abc import Sequence
from threading import Lock

from cilner.adopt.hugging_face import TokenClassifier
from cilner.adopt.shared_encoder import over_a_copy
from cilner.assist.features import Floats
from cilner.model.runtime.devices import choose_device
from cilner.model.span.model import SpanModel
from cilner.model.tagger import SHARED
from cilner.project import Project
from cilner.user import cache_folder


class WordEncoder:
    """It keeps the encoder that it began with, so its vectors stay good across versions."""

    def __init__(self, model: SpanModel) -> None:
        self._model = model
        self._lock = Lock()

    @classmethod
    def pretrained(cls, name: str, device: str | None = None) -> "WordEncoder":
        return cls(SpanModel.from_pretrained(name).to(choose_device(device)))

    @classmethod
    def of(cls, project: Project, device: str | None = None) -> "WordEncoder":
        """From the accepted version's own files where it can be, so that no download is needed."""
        accepted = project.versions.accepted
        bundle = accepted and project.versions.bundle(accepted)
        if bundle and bundle.manifest.family == SpanModel.family and SHARED not in bundle.parts:
            encoder = cls(SpanModel.from_parts(bundle.parts, device))
        elif bundle and bundle.manifest.encoder_is_adopted:
            tagger = TokenClassifier.from_parts(bundle.parts, "cpu")
            encoder = cls(over_a_copy(SpanModel, tagger).to(choose_device(device)))
        else:
            encoder = cls.pretrained(project.encoder, device)
        # The newest version, and the next update, then need not encode these passages again.
        encoder._model.keep_states_in(cache_folder(project.path))
        return encoder

    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        with self._lock:
            return self._model.encode_words(texts)

    def is_rare(self, word: str) -> bool:
        return self._model.count_pieces(word) > 1
