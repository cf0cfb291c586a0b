"""A version as the rest of cilner sees it: texts in, scored spans out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol, Self, cast, runtime_checkable

from cilner.data import Span
from cilner.errors import ModelError
from cilner.model.bundle import Bundle, Manifest
from cilner.model.decode import decode_as_marked, decode_flat, decode_nested
from cilner.text.words import words_touched

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np
    from numpy.typing import NDArray

    from cilner.adopt.corrections import Correction, Ranges, Reading

Found = tuple[int, int, int, float]
"""A span's start and end in its text, its row and its score."""

# Enough text at once to batch windows of like length, and little enough to stream.
CHUNK_CHARACTERS = 40_000
_NEVER = 2.0

# The family of a version in which cilner has trained nothing yet.
NO_FAMILY = "none"
# Named and not imported, so that only the libraries which a version needs are loaded.
FAMILIES = {
    "spans": "cilner.model.span.model:SpanModel",
    "pairs": "cilner.baselines.heads.pairs:PairModel",
    "rotary-pairs": "cilner.baselines.heads.pairs:RotaryPairModel",
    "tags": "cilner.baselines.heads.tags:TagModel",
    "tags-by-step": "cilner.baselines.heads.tags:StepTagModel",
    "prototypes": "cilner.baselines.heads.prototypes:PrototypeModel",
    "bare-prototypes": "cilner.baselines.heads.prototypes:PrototypeModel",
    "fast": "cilner.fast.taggers:FastScorer",
    "small": "cilner.small.tagger:SmallScorer",
}
# A version has this part if its trained model has no encoder, and reads the adopted tagger's.
SHARED = "shared-settings.json"
_SHARED_FAMILIES = {
    "spans": "cilner.adopt.shared_encoder:SharedSpanModel",
    "fast": "cilner.fast.taggers:FastSecondHead",
}
_ADOPTED_KINDS = {
    "transformers": "cilner.adopt.hugging_face:TokenClassifier",
    "spacy": "cilner.adopt.spacy_pipeline:SpacyPipeline",
    "fast-transformers": "cilner.fast.taggers:FastClassifier",
}


class Scorer(Protocol):
    """What a model family provides."""

    def score(self, texts: Sequence[str], floors: Sequence[float]) -> list[list[Found]]: ...

    def embed(self, mentions: Sequence[tuple[str, Span]]) -> "NDArray[np.float32]": ...

    def to_parts(self) -> dict[str, bytes]: ...


class AdoptedModel(Protocol):
    """What a kind of adopted model provides."""

    kind: str
    labels: list[str]
    tags: list[str]
    corrections: "Sequence[Correction]"

    @property
    def lang(self) -> str | None: ...

    @property
    def licence(self) -> str | None: ...

    def find_entities(self, texts: Sequence[str]) -> list[dict[Span, bool]]:
        """Each text's entities, and for each whether a rule made it, which nothing overrules."""

    def read(self, texts: Sequence[str], ranges: "Sequence[Ranges]") -> "list[list[Reading]]":
        """For each text, the stretches that touch its ranges, as `find_entities` reads them."""

    def with_corrections(self, corrections: "Iterable[Correction]") -> Self: ...

    def correction_parts(self) -> dict[str, bytes]: ...

    def to_parts(self) -> dict[str, bytes]: ...


@runtime_checkable
class SharesEncoder(Protocol):
    def score_with(
        self, tagger: Any, texts: Sequence[str], floors: Sequence[float]
    ) -> tuple[list[list[Found]], list[dict[Span, bool]]]:
        """What `Scorer.score` and `AdoptedModel.find_entities` give, from one pass."""


class Tagger:
    """Finds entities with one version: a model that cilner trained, an adopted one, or both."""

    def __init__(
        self, manifest: Manifest, scorer: Scorer | None, adopted: AdoptedModel | None = None
    ) -> None:
        self.manifest = manifest
        self.thresholds = {
            row.name: row.adopted_threshold if row.adopted else row.threshold
            for row in manifest.rows
            if not row.retired
        }
        self.scorer = scorer
        self.adopted = adopted
        self._adopted_names = {
            r.adopted: r.name for r in manifest.rows if r.adopted and not r.retired
        }
        rows = manifest.rows
        self._never_holds = {row.name: {rows[i].name for i in row.never_holds} for row in rows}
        # In flat output a learnt type wins over an adopted one, as a kind does over its parent.
        self._beaten = {
            label: above
            if label in self._adopted_names.values()
            else above.union(self._adopted_names.values())
            for label, above in manifest.ancestors.items()
        }

    @classmethod
    def from_bundle(cls, bundle: Bundle, device: str | None = None) -> Self:
        adopted = load_adopted(bundle, device)
        return cls(bundle.manifest, load_scorer(bundle, device, adopted), adopted)

    def to_bundle(self) -> Bundle:
        """All of this tagger, from memory: the folder that it came from may be gone."""
        learnt = self.scorer.to_parts() if self.scorer else {}
        adopted = self.adopted.to_parts() if self.adopted else {}
        return Bundle.of(self.manifest, learnt | adopted)

    def keep_states_in(self, folder: "Path") -> None:
        """Shares the encoder's states with updates, where the model is one that they train."""
        keep = getattr(self.scorer, "keep_states_in", None)
        if keep and not isinstance(self.scorer, SharesEncoder):
            keep(folder)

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
        floors = [_NEVER if r.retired or r.adopted else min(floor, r.threshold) for r in rows]
        for chunk in in_chunks(texts):
            found, entities = self._read(chunk, floors)
            learnt = (
                [
                    Span(start, end, rows[row].name, round(score, 4))
                    for start, end, row, score in own
                ]
                for own in found
            )
            yield from map(self._join, learnt, entities) if self.adopted else learnt

    def decode(self, candidates: Iterable[Span], *, nested: bool = False) -> list[Span]:
        """What `predict` would give, from candidates that were found with a lower floor."""
        likely = [span for span in candidates if (span.score or 0) >= self.thresholds[span.label]]
        least = self.manifest.nested_score
        if nested and least is None:
            return decode_nested(likely)
        flat = decode_flat(likely, self._beaten, self.manifest.enclosing_score)
        if nested and least is not None:
            return decode_as_marked(likely, flat, self._beaten, self._never_holds, least)
        return flat

    def embed(self, mentions: Sequence[tuple[str, Span]]) -> "NDArray[np.float32]":
        """A vector for each span in its text, as this version sees it."""
        if self.scorer is None:
            raise ModelError(
                f"Version {self.version} is an adopted model, which shows no vectors. "
                "Compare two versions that cilner has trained."
            )
        return self.scorer.embed(mentions)

    def _read(
        self, texts: Sequence[str], floors: Sequence[float]
    ) -> tuple[list[list[Found]], list[dict[Span, bool]]]:
        if isinstance(self.scorer, SharesEncoder):
            return self.scorer.score_with(self.adopted, texts, floors)
        found = self.scorer.score(texts, floors) if self.scorer else [[] for _ in texts]
        return found, self.adopted.find_entities(texts) if self.adopted else []

    def _join(self, learnt: Iterable[Span], adopted: Mapping[Span, bool]) -> list[Span]:
        """A learnt span may retype an adopted one, unless a rule made that."""
        names = self._adopted_names
        ruled = {
            Span(span.start, span.end, names[span.label], round(span.score or 0, 4)): is_ruled
            for span, is_ruled in adopted.items()
            if span.label in names
        }
        ordered = sorted(ruled)
        places = [(span.start, span.end) for span in ordered]

        def stands(span: Span) -> bool:
            return not any(ruled[ordered[i]] for i in words_touched(places, span.start, span.end))

        return [*ordered, *filter(stands, learnt)]


def load_scorer(bundle: Bundle, device: str | None, adopted: AdoptedModel | None) -> Scorer | None:
    family = bundle.manifest.family
    if family == NO_FAMILY:
        return None
    if SHARED in bundle.parts:
        load = partial(_class_of(_SHARED_FAMILIES, family, bundle).beside, adopted)
    else:
        load = _class_of(FAMILIES, family, bundle).from_parts
    return cast(Scorer, load(bundle.parts, device))


def load_adopted(bundle: Bundle, device: str | None) -> AdoptedModel | None:
    adoption = bundle.manifest.adoption
    kind = adoption and _class_of(_ADOPTED_KINDS, adoption.kind, bundle)
    return kind.from_parts(bundle.parts, device) if kind else None


def _class_of(classes: Mapping[str, str], kind: str, bundle: Bundle) -> Any:
    if kind not in classes:
        raise ModelError(
            f"Version {bundle.manifest.version} is a '{kind}' model, which this release does not "
            "know. Upgrade cilner to use it."
        )
    return resolve_name(classes[kind])


def in_chunks(texts: Iterable[str]) -> Iterator[list[str]]:
    """What a tagger reads at once. Rounding, and so a score's last digit, can depend on it."""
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
