"""A version as data: a manifest, and the named parts that it lists. Reading one needs no torch."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from io import BufferedReader
from pathlib import Path
from typing import Self

from cilner.atomic import atomic_write
from cilner.errors import ModelError
from cilner.messages import Message, Remedy
from cilner.model.decode import ENCLOSING_SCORE, Ancestors, find_ancestors

# Format 2 added profiles to the span family, and has its rows compete. Format 3 gave it the
# shapes of words, and a second depth of the encoder. Format 4 saves every constant that acts in
# prediction, and a threshold for each adopted type.
FORMAT = 4
MANIFEST = "manifest.json"
PARTS = "parts"
PRIVATE = "private-"
"""How a part's name begins if it could give the project's text away. No export holds it."""


@dataclass(frozen=True, slots=True)
class LabelSpec:
    """One output of a model, and the type that it stands for."""

    type_id: int
    name: str
    threshold: float
    parent: str | None = None
    retired: bool = False
    colour: str = ""
    description: str = ""
    adopted: str | None = None
    """The adopted model's label for the type, if that model answers for it."""
    adopted_threshold: float = 0.0
    """The threshold for that model's scores. `threshold` is for the trained model's."""
    never_holds: tuple[int, ...] = ()
    """The rows of the types that people could have marked inside this one, and did not."""


@dataclass(frozen=True, slots=True)
class Adoption:
    """Someone else's model, kept unchanged inside a version."""

    kind: str
    name: str
    licence: str | None


@dataclass(frozen=True, slots=True)
class Manifest:
    """What a version is, to the code that does not look inside it."""

    family: str
    version: int
    encoder: str
    lang: str
    rows: tuple[LabelSpec, ...]
    parts: Mapping[str, str] = field(default_factory=dict)
    """Each part's SHA-256, which also names its file. So versions share equal parts."""
    adoption: Adoption | None = None
    enclosing_score: float = ENCLOSING_SCORE
    nested_score: float | None = None
    """With None, as before format 4, nested output keeps every span that crosses no surer one."""

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(row.name for row in self.rows if not row.retired))

    @property
    def encoder_is_adopted(self) -> bool:
        """Whether new types are learnt over the adopted tagger's own encoder."""
        return self.adoption is not None and self.adoption.name == self.encoder

    @property
    def ancestors(self) -> Ancestors:
        return find_ancestors({row.name: row.parent for row in self.rows})

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=1)

    @classmethod
    def from_json(cls, text: str | bytes, place: str) -> Self:
        try:
            fields = json.loads(text)
            if fields.pop("format") > FORMAT:
                raise ModelError(
                    f"{place} was written by a newer cilner. Upgrade cilner to use it."
                )
            fields["rows"] = tuple(
                LabelSpec(**row | {"never_holds": tuple(row.get("never_holds", ()))})
                for row in fields["rows"]
            )
            if fields.get("adoption"):
                fields["adoption"] = Adoption(**fields["adoption"])
            fields.setdefault("enclosing_score", 0.5)  # Before format 4.
            return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise damaged(place, "it is not a cilner manifest") from error

    def file_of(self, part: str) -> str:
        return Path(f"{self.parts[part][:16]}-{part}").name


@dataclass(frozen=True, slots=True)
class Bundle:
    """A manifest with the content of its parts."""

    manifest: Manifest
    parts: Mapping[str, bytes]

    @classmethod
    def of(cls, manifest: Manifest, parts: Mapping[str, bytes]) -> Self:
        """A bundle whose manifest lists exactly these parts."""
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in parts.items()}
        return cls(replace(manifest, parts=digests), parts)

    @classmethod
    def read(cls, folder: Path, parts_folder: Path | None = None) -> Self:
        """Reads the manifest now. Each part is read, and checked, when it is asked for."""
        manifest = Manifest.from_json(_read_file(folder / MANIFEST), str(folder / MANIFEST))
        return cls(manifest, PartsOnDisk(manifest, parts_folder or folder / PARTS))

    def write(self, folder: Path, parts_folder: Path | None = None) -> None:
        """Writes the parts that `parts_folder` does not hold yet, then the manifest."""
        parts_folder = parts_folder or folder / PARTS
        parts_folder.mkdir(parents=True, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        for name, digest in self.manifest.parts.items():
            path = parts_folder / self.manifest.file_of(name)
            if not path.is_file() or _digest_of(path) != digest:
                with atomic_write(path) as file:
                    file.write(self.parts[name])
        with atomic_write(folder / MANIFEST) as file:
            file.write(self.manifest.to_json().encode())

    def verify(self) -> None:
        """Raises a ModelError that names the first part that is missing or changed."""
        for name, content in self.parts.items():
            if hashlib.sha256(content).hexdigest() != self.manifest.parts.get(name):
                raise damaged(name, "its content has changed since it was written")


def holds_bundle(folder: Path) -> bool:
    """Half a bundle counts, so that reading it can say what is missing."""
    return (folder / MANIFEST).is_file() or (folder / PARTS).is_dir()


def damaged(place: str | Path, cause: str) -> ModelError:
    return ModelError(
        Message(
            f"{place} is damaged: {cause}. Restore it from a backup, export the model again, or ",
            Remedy("go back to another version", "rollback"),
            ".",
        )
    )


class PartsOnDisk(Mapping[str, bytes]):
    def __init__(self, manifest: Manifest, folder: Path) -> None:
        self._manifest = manifest
        self._folder = folder

    def __getitem__(self, name: str) -> bytes:
        content = _read_file(self._path_of(name))
        self._check(name, hashlib.sha256(content).hexdigest())
        return content

    def checked_file(self, name: str) -> Path:
        """For a large part, which its reader would rather map than copy."""
        self._check(name, _digest_of(self._path_of(name)))
        return self._path_of(name)

    def _path_of(self, name: str) -> Path:
        if name not in self._manifest.parts:
            raise damaged(self._folder.parent, f"its manifest lists no {name}")
        return self._folder / self._manifest.file_of(name)

    def _check(self, name: str, digest: str) -> None:
        if digest != self._manifest.parts[name]:
            place = f"{self._path_of(name)}, a part of version {self._manifest.version},"
            raise damaged(place, "its content has changed since it was written")

    def __contains__(self, name: object) -> bool:
        return name in self._manifest.parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._manifest.parts)

    def __len__(self) -> int:
        return len(self._manifest.parts)


@contextmanager
def _opened(path: Path) -> Iterator[BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise damaged(path, f"it cannot be read ({error.strerror})") from error


def _read_file(path: Path) -> bytes:
    with _opened(path) as file:
        return file.read()


def _digest_of(path: Path) -> str:
    with _opened(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


Row = LabelSpec  # Its name in the first release.
