"""Unmarked text, and how it is cut into documents."""

from collections.abc import Iterable, Iterator
from typing import IO

from cilner.data import Document
from cilner.formats import limits
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.record import Placed, Record
from cilner.formats.source import Source


def read_text(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    lines = ((source.place(number), line) for number, line in source.lines())
    return split_lines(lines, options.split or "line")


def split_lines(lines: Iterable[tuple[str, str]], split: str) -> Iterator[Record]:
    """Make documents of lines, each given with its place and its line end."""
    gathered: list[str] = []
    first, size = "", 0
    for place, line in lines:
        blank = not line.strip()
        if gathered and (split == "line" or (split == "paragraph" and blank)):
            yield Record(Document("".join(gathered).rstrip("\r\n")), first)
            gathered, size = [], 0
        if blank and split != "file":
            continue
        if not gathered:
            first = place
        gathered.append(line)
        size += len(line)
        if size > limits.RECORD_CHARACTERS:
            raise limits.too_long(first)
    text = "".join(gathered)
    if text.strip():
        yield Record(Document(text if split == "file" else text.rstrip("\r\n")), first)


def write_text(documents: Placed, file: IO[bytes], on_note: OnNote) -> None:
    for place, document in documents:
        line = " ".join(document.text.splitlines())
        if line != document.text:
            on_note(Note(place, "repaired", "its line breaks are written as spaces"))
        file.write(f"{line}\n".encode())
