"""Word vectors from the frozen layers of the project's encoder. Only this module needs torch."""

from collections.abc import Sequence
from threading import Lock

import numpy as np

from cilner.assist.features import Floats
from cilner.model.runtime.devices import choose_device, pieces_a_batch
from cilner.model.span.model import SpanModel
from cilner.model.windows import batch_by_length
from cilner.project import Project


class WordEncoder:
    """No update changes these layers, so the vectors stay good from version to version."""

    def __init__(self, model: SpanModel) -> None:
        self._model = model
        # `lower` hooks into the model, so two threads cannot be in it at once.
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
        model = self._model
        cuts = [model.windower.cut(text, 1) for text in texts]
        windows = [window for cut in cuts for window in cut]
        vectors = {}
        for batch in batch_by_length(windows, pieces_a_batch(model.device)):
            with self._lock:
                states = model.encoder.lower([windows[i] for i in batch]).float().cpu().numpy()
            for index, pieces in zip(batch, states, strict=True):
                window = windows[index]
                bounds = window.bounds[window.owned.start : window.owned.stop + 1]
                sums = np.add.reduceat(pieces[: bounds[-1]], bounds[:-1])
                vectors[window] = sums / np.diff(bounds)[:, None].astype(np.float32)
        empty = np.zeros((0, model.encoder.width), dtype=np.float32)
        return [np.vstack([empty, *(vectors[window] for window in cut)]) for cut in cuts]

    def is_rare(self, word: str) -> bool:
        return len(self._model.windower.tokenizer.encode(" " + word, add_special_tokens=False)) > 1
