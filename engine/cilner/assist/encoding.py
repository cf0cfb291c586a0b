"""Word vectors from the frozen layers of the project's encoder. Only this module needs torch."""

from collections.abc import Sequence
from threading import Lock

from cilner.assist.features import Floats
from cilner.model.runtime.devices import choose_device
from cilner.model.span.model import SpanModel
from cilner.project import Project


class WordEncoder:
    """No update changes these layers, so the vectors stay good from version to version."""

    def __init__(self, model: SpanModel) -> None:
        self._model = model
        self._lock = Lock()

    @classmethod
    def pretrained(cls, name: str, device: str | None = None) -> "WordEncoder":
        return cls(SpanModel.from_pretrained(name).to(choose_device(device)))

    @classmethod
    def of(cls, project: Project, device: str | None = None) -> "WordEncoder":
        """From the accepted version's own files where it can be, so that no download is needed."""
        if accepted := project.versions.accepted:
            bundle = project.versions.bundle(accepted)
            if bundle.manifest.family == SpanModel.family:
                return cls(SpanModel.from_parts(bundle.parts, device))
        return cls.pretrained(project.encoder, device)

    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        with self._lock:
            return self._model.encode_words(texts)

    def is_rare(self, word: str) -> bool:
        return self._model.count_pieces(word) > 1
