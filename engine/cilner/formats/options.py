"""What a caller tells a reader, and what readers and writers report back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

SPLITS = ("line", "paragraph", "file")


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Settles what a file leaves open. Each field is a flag of the same name."""

    format: str | None = None
    """One of `READABLE`. By default the content decides."""
    encoding: str | None = None
    """For text without a byte-order mark. By default UTF-8."""
    text_column: str | None = None
    """The column (a name, or a number from 1) or JSON key that holds the text."""
    tag_names: tuple[str, ...] | None = None
    """The tags that integer `ner_tags` stand for, in order."""
    split: str | None = None
    """One of `SPLITS`. By default a line is a document, and within a folder a file is."""
    texts_only: bool = False
    """Ignore all annotation, damaged or not, and give one document for each record."""


@dataclass(frozen=True, slots=True)
class Note:
    """One line of the report on a file."""

    place: str
    kind: Literal["repaired", "refused", "skipped", "assumed", "warning"]
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.kind}: {self.message}"


OnNote = Callable[[Note], None]
DEFAULT_OPTIONS = ReadOptions()


def ignore_note(note: Note) -> None:
    """The `on_note` of a caller that wants no report."""
