"""The accepted version, shared fairly between requests."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from cilner import Project, Span
from cilner.model import Tagger
from cilner.rules import RuleSet, apply_rules
from cilner_labelstudio.backend.events import Event, Tell

# About a second of work on a CPU: the longest that one task waits behind a bulk request.
TURN_CHARACTERS = 4000


class Predictor:
    """One thread runs the model, and each request hands it one short turn at a time."""

    def __init__(self, project: Project, tell: Tell, device: str | None = None) -> None:
        self._project, self._tell, self._device = project, tell, device
        self._model_thread = ThreadPoolExecutor(1, "model")
        self._loaded: int | None = None

    def load(self) -> Tagger | None:
        """The version that is accepted now, if one is, without the rules."""
        return self._model_thread.submit(self._load).result()

    def predict(
        self, texts: Mapping[int, str], rules: RuleSet, seconds: float
    ) -> tuple[int | None, dict[int, list[Span]]]:
        """The version, and the spans of as many texts as there is time for, under their keys."""
        deadline = monotonic() + seconds
        if not (tagger := self.load()):
            return None, {}
        tagger = apply_rules(tagger, rules)
        found: dict[int, list[Span]] = {}
        for turn in _turns(texts):
            spans = self._model_thread.submit(list, tagger.predict([texts[key] for key in turn]))
            found.update(zip(turn, spans.result(), strict=True))
            if monotonic() > deadline:
                break
        return tagger.version, found

    def close(self) -> None:
        self._model_thread.shutdown(cancel_futures=True)

    def _load(self) -> Tagger | None:
        if not (accepted := self._project.versions.accepted):
            return None
        tagger = self._project.tagger(accepted.number, device=self._device, rules=False)
        if tagger.version != self._loaded:
            self._loaded = tagger.version
            message = f"Serving version {tagger.version}: {', '.join(tagger.labels)}."
            self._tell(Event("note", message, tagger.version))
        return tagger


def _turns(texts: Mapping[int, str]) -> Iterator[list[int]]:
    """Texts of like length go together, since they need the least padding."""
    turn: list[int] = []
    size = 0
    for key in sorted(texts, key=lambda key: len(texts[key])):
        turn.append(key)
        size += len(texts[key])
        if size >= TURN_CHARACTERS:
            yield turn
            turn, size = [], 0
    if turn:
        yield turn
