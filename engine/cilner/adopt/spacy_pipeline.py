"""A spaCy pipeline as an adopted model."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any, Self
from zipfile import ZipFile, ZipInfo

import spacy
from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler

from cilner.data import Span
from cilner.errors import ModelError
from cilner.model.windows import encodable
from cilner.spacy_base import blank_pipeline
from cilner.text.passages import split_passages

_ARCHIVE = "adopted-pipeline.zip"
_RECOGNISERS = ("ner", "beam_ner")
# Past this a text is read in stretches, since the parser needs about 1 GB for 100,000 characters.
MOST_CHARACTERS = 100_000


class SpacyPipeline:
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
            return cls(_load(Path(folder)), archive)

    def to_parts(self) -> dict[str, bytes]:
        return {_ARCHIVE: self._archive}

    def find_entities(self, texts: Sequence[str]) -> list[dict[Span, bool]]:
        found: list[dict[Span, bool]] = [{} for _ in texts]
        stretches = (
            (encodable(text[start:end]), (index, start))
            for index, text in enumerate(texts)
            for start, end in (
                split_passages(text) if len(text) > MOST_CHARACTERS else [(0, len(text))]
            )
        )
        # Without the zone, every word ever read would stay in the vocabulary.
        with self.nlp.memory_zone():
            for doc, (index, offset) in self.nlp.pipe(stretches, as_tuples=True):
                ruled = {place for ruler in self.rulers.values() for place in _matches(ruler, doc)}
                for entity in doc.ents:
                    span = Span(
                        offset + entity.start_char, offset + entity.end_char, entity.label_, 1.0
                    )
                    found[index][span] = (entity.start, entity.end) in ruled
        return found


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
