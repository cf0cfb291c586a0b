"""A spaCy pipeline as an adopted model."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any, Self
from zipfile import ZipFile, ZipInfo

import numpy as np
import spacy
from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler
from spacy.tokens import Doc, Token
from thinc.util import to_numpy

from cilner.adopt.corrections import (
    SPELLING_WIDTH,
    Correctable,
    Ranges,
    Reading,
    corrections_in,
    signs,
    touches,
)
from cilner.data import Span
from cilner.errors import ModelError
from cilner.model.numpy_head import Floats
from cilner.model.windows import encodable
from cilner.spacy_base import blank_pipeline
from cilner.text.passages import split_passages
from cilner.text.tags import OUTSIDE, spans_to_tags, tags_to_spans

_ARCHIVE = "adopted-pipeline.zip"
_RECOGNISERS = ("ner", "beam_ner")
# Past this a text is read in stretches, since the parser needs about 1 GB for 100,000 characters.
MOST_CHARACTERS = 100_000
# spaCy gives no scores, so corrections take its tag to lead the others by this logit. Saved
# corrections depend on it, and on the size of a stretch.
MARGIN = 6.0
STRETCH_WORDS = 256


class SpacyPipeline(Correctable):
    """Its entities are the whole pipeline's `doc.ents`. spaCy gives no scores, so each has 1."""

    kind = "spacy"

    def __init__(self, nlp: Language, archive: bytes) -> None:
        self.nlp = nlp
        self._archive = archive
        self.lang: str | None = nlp.lang
        self.licence: str | None = nlp.meta.get("license") or None
        self.rulers: dict[str, Any] = {
            name: pipe for name, pipe in nlp.pipeline if _sets_entities_by_rule(pipe)
        }
        self.recognisers = [
            name for name in nlp.pipe_names if nlp.pipe_factories[name] in _RECOGNISERS
        ]
        names = (*self.recognisers, *self.rulers)
        self.labels = list(
            dict.fromkeys(label for name in names for label in nlp.pipe_labels.get(name, ()))
        )
        self.tags = [OUTSIDE, *(f"{role}-{label}" for label in self.labels for role in "BI")]

    @classmethod
    def find(cls, folder: Path) -> Self:
        nlp = _load(folder)
        # Saved as files, because an entity ruler loses its phrases in `Language.from_bytes`.
        with TemporaryDirectory() as saved, ZipFile(archive := BytesIO(), "w") as members:
            nlp.to_disk(saved)
            for path in sorted(filter(Path.is_file, Path(saved).rglob("*"))):
                members.writestr(ZipInfo(path.relative_to(saved).as_posix()), path.read_bytes())
        adopted = cls(nlp, archive.getvalue())
        if not adopted.labels:
            raise ModelError(
                f"The spaCy pipeline {folder} is no tagger: name one with a `ner` or a ruler."
            )
        return adopted

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None = None) -> Self:
        archive = parts[_ARCHIVE]
        with TemporaryDirectory() as folder, ZipFile(BytesIO(archive)) as members:
            members.extractall(folder)
            return cls(_load(Path(folder)), archive).with_corrections(corrections_in(parts))

    def to_parts(self) -> dict[str, bytes]:
        return {_ARCHIVE: self._archive, **self.correction_parts()}

    def find_entities(self, texts: Sequence[str]) -> list[dict[Span, bool]]:
        found: list[dict[Span, bool]] = [{} for _ in texts]
        # Without the zone, every word ever read would stay in the vocabulary.
        with self.nlp.memory_zone():
            for docs, places in self._parse(texts, [[(0, len(text))] for text in texts]):
                states = self._states(docs) if self.corrections else [None] * len(docs)
                for doc, own, (index, offset) in zip(docs, states, places, strict=True):
                    entities = self._entities(doc)
                    if own is not None:
                        entities = self._corrected(doc, entities, own)
                    for span, is_ruled in entities.items():
                        words = doc[span.start : span.end]
                        start, end = offset + words.start_char, offset + words.end_char
                        found[index][Span(start, end, span.label, 1.0)] = is_ruled
        return found

    def read(self, texts: Sequence[str], ranges: Sequence[Ranges]) -> list[list[Reading]]:
        readings: list[list[Reading]] = [[] for _ in texts]
        with self.nlp.memory_zone():
            for docs, places in self._parse(texts, ranges):
                for doc, own, (index, offset) in zip(docs, self._states(docs), places, strict=True):
                    for _, reading in self._readings(doc, self._entities(doc), own):
                        offsets = reading.offsets + offset
                        if touches(offsets[0, 0], offsets[-1, 1], ranges[index]):
                            readings[index].append(reading._replace(offsets=offsets))
        return readings

    def _parse(
        self, texts: Sequence[str], ranges: Sequence[Ranges]
    ) -> Iterator[tuple[list[Doc], list[tuple[int, int]]]]:
        """Batches of docs, and for each the text that it is from and its offset there."""
        stretches = (
            (encodable(text[start:end]), (index, start))
            for index, text in enumerate(texts)
            for start, end in (
                split_passages(text) if len(text) > MOST_CHARACTERS else [(0, len(text))]
            )
            if touches(start, end, ranges[index])
        )
        for batch in spacy.util.minibatch(self.nlp.pipe(stretches, as_tuples=True), 64):
            yield [doc for doc, _ in batch], [place for _, place in batch]

    def _entities(self, doc: Doc) -> dict[Span, bool]:
        """By their tokens."""
        ruled = {place for ruler in self.rulers.values() for place in _matches(ruler, doc)}
        return {Span(e.start, e.end, e.label_): (e.start, e.end) in ruled for e in doc.ents}

    def _states(self, docs: Sequence[Doc]) -> list[Floats]:
        """What the pipeline's own layers make of each token, and which word it is."""
        parts = [[np.stack([*map(_spelling, doc)]) for doc in docs]]
        if docs[0].tensor.size:
            parts.append([to_numpy(doc.tensor) for doc in docs])
        for name in self.recognisers:
            recogniser: Any = self.nlp.get_pipe(name)
            layers = recogniser.model.get_ref("tok2vec").layers
            parts.append([*map(to_numpy, layers[0].predict(docs))])
        return [np.hstack(own) for own in zip(*parts, strict=True)]

    def _readings(
        self, doc: Doc, entities: Mapping[Span, bool], states: Floats
    ) -> Iterator[tuple[int, Reading]]:
        """Stretches with corrections applied, each with its first token. None cuts an entity."""
        known = [span for span in entities if span.label in self.labels]
        tags = [self.tags.index(tag) for tag in spans_to_tags(known, len(doc))]
        logits = MARGIN * np.eye(len(self.tags), dtype=np.float32)[tags]
        offsets = np.array([(token.idx, token.idx + len(token)) for token in doc])
        cuts = [0]
        for index in range(1, len(doc)):
            is_between = not (tags[index - 1] or tags[index])
            least = STRETCH_WORDS if doc[index - 1].text == "." else 2 * STRETCH_WORDS
            if is_between and index - cuts[-1] >= least:
                cuts.append(index)
        ruled = [span for span in known if entities[span]]
        for first, last in pairwise([*cuts, len(doc)]):
            own = [_shifted(span, -first) for span in ruled if first <= span.start < last]
            at = slice(first, last)
            yield first, self.correct(Reading(offsets[at], logits[at], states[at], ruled=own))

    def _corrected(self, doc: Doc, entities: dict[Span, bool], states: Floats) -> dict[Span, bool]:
        corrected: dict[Span, bool] = {}
        for first, reading in self._readings(doc, entities, states):
            tags = [self.tags[tag] for tag in reading.logits.argmax(axis=1).tolist()]
            corrected |= {_shifted(span, first): True for span in reading.ruled}
            for span in tags_to_spans(tags):
                shifted = _shifted(span, first)
                is_blank = doc[shifted.start : shifted.end].text.isspace()
                if not (is_blank or any(map(span.overlaps, reading.ruled))):
                    corrected[shifted] = False
        return dict(sorted(corrected.items()))


def _shifted(span: Span, by: int) -> Span:
    return Span(span.start + by, span.end + by, span.label)


def _spelling(token: Token) -> Floats:
    return np.concatenate([signs(token.lower_, SPELLING_WIDTH), signs(token.shape_, 16)])


def find_pipeline_folder(name: str) -> Path | None:
    """A saved pipeline, or the data of an installed one. Its package is not imported."""
    places = [Path(name).expanduser()]
    if name.isidentifier() and (package := find_spec(name)):
        places += map(Path, package.submodule_search_locations or ())
    configs = (
        config
        for place in places
        for pattern in ("config.cfg", "*-[0-9]*/config.cfg")
        for config in place.glob(pattern)
    )
    return next((config.parent for config in configs), None)


def _load(folder: Path) -> Language:
    try:
        config = spacy.util.load_config(folder / "config.cfg")
        blank = blank_pipeline(config["nlp"]["lang"])
        for component, settings in config.get("components", {}).items():
            factory = settings.get("factory", "")
            # spaCy's transformer pipes unpickle their weights.
            if not blank.has_factory(factory) or "transformer" in factory:
                raise ModelError(
                    f"The spaCy pipeline {folder} needs code of its own for its pipe "
                    f"'{component}', and cilner runs none. Save a copy without that pipe."
                )
        return spacy.load(folder)
    except (OSError, ValueError, KeyError, ImportError) as error:
        raise ModelError(
            f"The spaCy pipeline {folder} cannot be loaded: {shorten(str(error), 300)} "
            "Check that spacy.load opens it."
        ) from error


def _sets_entities_by_rule(pipe: object) -> bool:
    return isinstance(pipe, EntityRuler) or (isinstance(pipe, SpanRuler) and pipe.annotate_ents)


def _matches(ruler: Any, doc: Any) -> list[tuple[int, int]]:
    if isinstance(ruler, SpanRuler):
        return [(span.start, span.end) for span in ruler.match(doc)]
    return [(start, end) for _, start, end in ruler.match(doc)]
