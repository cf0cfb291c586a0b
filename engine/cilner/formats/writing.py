"""Finds the writer for a format."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from cilner.atomic import atomic_write
from cilner.data import Document
from cilner.formats.conll import write_conll
from cilner.formats.options import OnNote, ignore_note
from cilner.formats.plain import write_text
from cilner.formats.shapes.native import to_json

WRITABLE = ("jsonl", "conll", "text")


def write(
    documents: Iterable[Document],
    destination: Path | IO[bytes],
    format: str = "jsonl",
    on_note: OnNote = ignore_note,
) -> None:
    if isinstance(destination, Path):
        with atomic_write(destination) as file:
            return write(documents, file, format, on_note)
    placed = ((f"document {number}", document) for number, document in enumerate(documents, 1))
    if format == "conll":
        return write_conll(placed, destination, on_note, "bio")
    if format == "text":
        return write_text(placed, destination, on_note)
    for _, document in placed:
        destination.write(f"{json.dumps(to_json(document), ensure_ascii=False)}\n".encode())
    return None
