"""A corpus cut into steps, and the folder through which a run's process reads it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cilner import formats
from cilner.atomic import atomic_folder
from cilner.bench.compare.orders import Tasks
from cilner.data import Document


@dataclass(frozen=True, slots=True)
class Setting:
    """What runs must share to be compared, or averaged over orders."""

    corpus: str
    protocol: str
    steps: int
    sentences: int | None
    """The most that a step has, or None where it has all that the protocol gives."""
    test: str
    scored: int
    test_protocol: str
    nested: bool
    lang: str


@dataclass(frozen=True, slots=True)
class TaskSequence:
    setting: Setting
    order: str
    tasks: Tasks
    fully_marked: bool
    """Whether the steps' sentences are known for all types, as `joint` and relabeling need."""
    digest: str
    """Of the text and marks, so that runs on other data are never mixed."""

    def types_until(self, step: int) -> list[str]:
        return [label for task in self.tasks[: step + 1] for label in task]


@dataclass(frozen=True, slots=True)
class Texts:
    """A sequence's sentences, with all the marks that are known."""

    steps: Sequence[Sequence[Document]]
    test: Sequence[Document]

    def digest(self) -> str:
        parts = [*self.steps, self.test]
        content = [[(d.text, sorted(s.key for s in d.undisputed)) for d in part] for part in parts]
        return short_digest(content)

    def write(self, folder: Path) -> None:
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with atomic_folder(folder) as draft:
                for name, part in [*enumerate(self.steps), ("test", self.test)]:
                    bare = (Document(d.text, d.undisputed) for d in part)
                    formats.write(bare, draft / f"{name}.jsonl")


def read_part(folder: Path, name: int | str) -> list[Document]:
    """A step, by its number, or "test"."""
    return list(formats.read(folder / f"{name}.jsonl"))


def short_digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=5).hexdigest()
