"""What a caller tells a reader, and what readers and writers report back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from cilner.messages import Message, Remedy

TO_BE_NAMED = "NAME"
"""Stands in a remedy for a value that only the user knows."""
SPLITS = ("line", "paragraph", "file")
OFFSETS = tuple(
    f"{unit}{end}{first}"
    for unit in ("characters", "words", "bytes")
    for first in ("", "-from-1")
    for end in ("", "-inclusive")
)


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Settles what a file leaves open. Each field but the last is a flag of the same name."""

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
    id_column: str | None = None
    """The column or key that names each document. By default the one called "id"."""
    span_columns: tuple[str, ...] | None = None
    """The columns, keys or layers that hold the annotation. Others are not looked at."""
    start_column: str | None = None
    """The column, or the field of a span (a name, or a position from 1), with its start."""
    end_column: str | None = None
    label_column: str | None = None
    offsets: str | None = None
    """One of `OFFSETS`: what starts and ends count."""
    label: str | None = None
    """The type of marks that the file gives none."""
    explain: bool = False
    """Also note which columns and keys were taken for what."""


@dataclass(frozen=True, slots=True)
class Note:
    """One line of the report on a file."""

    place: str
    kind: Literal["repaired", "refused", "skipped", "assumed", "warning", "read"]
    message: str

    def __str__(self) -> str:
        return Message(f"{self.place}: {self.kind}: ", self.message)


OnNote = Callable[[Note], None]
DEFAULT_OPTIONS = ReadOptions()


def ignore_note(note: Note) -> None:
    """The `on_note` of a caller that wants no report."""


def option(words: str, **options: Any) -> Remedy:
    """Advice to read the file with other options."""
    return Remedy(words, "import", options)


AS_TEXTS = option("take the texts alone", texts_only=True)
AS_PLAIN_TEXT = option("read it as plain text", format="text")
NAME_THE_TYPE = option("Name their type", label=TO_BE_NAMED)
NAME_THE_LABEL = option("name the field that holds the type", label_column=TO_BE_NAMED)
NAME_THE_OFFSETS = option("Name their fields", start_column=TO_BE_NAMED, end_column=TO_BE_NAMED)
