"""Finds the reader for a file and runs the span rules over what it gives."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from cilner.data import Document
from cilner.errors import InputError
from cilner.formats.conll import find_layout, read_conll
from cilner.formats.options import DEFAULT_OPTIONS, OnNote, ReadOptions, ignore_note
from cilner.formats.plain import read_text
from cilner.formats.record import Record
from cilner.formats.rules import repair
from cilner.formats.shapes.native import from_json
from cilner.formats.source import Source, open_source


def _read_jsonl(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    for number, line in source.lines():
        if line.strip():
            yield Record(from_json(json.loads(line)), source.place(number))


_READERS = {"jsonl": _read_jsonl, "conll": read_conll, "text": read_text}
READABLE = tuple(_READERS)


def _recognise(source: Source, options: ReadOptions) -> str:
    if source.sample.lstrip().startswith("{"):
        return options.format or "jsonl"
    return options.format or ("conll" if find_layout(source.sample) else "text")


def detect(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> str:
    with path.open("rb") as file, open_source(file, str(path), options.encoding) as source:
        return _recognise(source, options)


def read(
    path: Path, options: ReadOptions = DEFAULT_OPTIONS, on_note: OnNote = ignore_note
) -> Iterator[Document]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    with path.open("rb") as file:
        yield from read_stream(file, str(path), options, on_note)


def read_stream(
    stream: IO[bytes],
    name: str,
    options: ReadOptions = DEFAULT_OPTIONS,
    on_note: OnNote = ignore_note,
) -> Iterator[Document]:
    spellings: dict[str, str] = {}
    with open_source(stream, name, options.encoding) as source:
        for record in _READERS[_recognise(source, options)](source, options, on_note):
            yield repair(record.document, record.place, on_note, record.quotes, spellings)
