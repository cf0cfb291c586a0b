"""A version as the rest of cilner sees it: texts in, scored spans out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, Self

from cilner.data import Span
from cilner.errors import ModelError
from cilner.model.bundle import Bundle, Manifest
from cilner.model.decode import decode_flat, decode_nested

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Enough text at once to batch windows of like length, and little enough to stream.
CHUNK_CHARACTERS = 40_000


class Scorer(Protocol):
    """What a model family provides."""

    def score(
        self, texts: Sequence[str], floors: Sequence[float]
    ) -> list[list[tuple[int, int, int, float]]]: ...

    def embed(self, mentions: Sequence[tuple[str, Span]]) -> "NDArray[np.float32]": ...

    def to_parts(self) -> dict[str, bytes]: ...


class Tagger:
    """Finds entities with one version of a model."""

    def __init__(self, manifest: Manifest, scorer: Scorer) -> None:
        self.manifest = manifest
        self.thresholds = {row.name: row.threshold for row in manifest.rows if not row.retired}
        self._scorer = scorer
        self._ancestors = manifest.ancestors

    @classmethod
    def from_bundle(cls, bundle: Bundle, device: str | None = None) -> Self:
        if bundle.manifest.family != "spans":
            raise ModelError(
                f"Version {bundle.manifest.version} is a '{bundle.manifest.family}' model, which "
                "this release does not know. Upgrade cilner to use it."
            )
        from cilner.model.span_model import SpanModel

        return cls(bundle.manifest, SpanModel.from_parts(bundle.parts, device))

    def to_bundle(self) -> Bundle:
        """All of this tagger, from memory: the folder that it came from may be gone."""
        return Bundle.of(self.manifest, self._scorer.to_parts())

    @property
    def version(self) -> int:
        return self.manifest.version

    @property
    def labels(self) -> tuple[str, ...]:
        return self.manifest.labels

    def predict(self, texts: Iterable[str], *, nested: bool = False) -> Iterator[list[Span]]:
        """The entities of each text, in order. They do not overlap unless `nested`."""
        return (self.decode(spans, nested=nested) for spans in self.candidates(texts))

    def candidates(self, texts: Iterable[str], floor: float = 1.0) -> Iterator[list[Span]]:
        """Each text's spans that reach their type's threshold, or `floor`, before any decoding."""
        if isinstance(texts, str):
            raise TypeError("Pass a list of texts, such as [text], not one string.")
        rows = self.manifest.rows
        floors = [2.0 if row.retired else min(floor, row.threshold) for row in rows]
        for chunk in _chunks(texts):
            for found in self._scorer.score(chunk, floors):
                yield [Span(s, e, rows[row].name, round(score, 4)) for s, e, row, score in found]

    def decode(self, candidates: Iterable[Span], *, nested: bool = False) -> list[Span]:
        """What `predict` would give, from candidates that were found with a lower floor."""
        likely = [span for span in candidates if (span.score or 0) >= self.thresholds[span.label]]
        return decode_nested(likely) if nested else decode_flat(likely, self._ancestors)

    def embed(self, mentions: Sequence[tuple[str, Span]]) -> "NDArray[np.float32]":
        """A vector for each span in its text, as this version sees it."""
        return self._scorer.embed(mentions)


def _chunks(texts: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    size = 0
    for text in texts:
        chunk.append(text)
        size += len(text) + 20
        if size >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
