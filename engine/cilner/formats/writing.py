"""Finds the writer for a format, and reports what that format cannot hold."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from cilner.atomic import atomic_folder
from cilner.data import Document
from cilner.errors import InputError
from cilner.formats.brat import write_brat
from cilner.formats.conll import write_conll
from cilner.formats.docbin import write_docbin
from cilner.formats.jsonfiles import write_json
from cilner.formats.marktables import write_table
from cilner.formats.options import Note, OnNote, ignore_note
from cilner.formats.parquet import write_parquet
from cilner.formats.plain import write_text
from cilner.formats.record import Placed, excerpt
from cilner.formats.shapes import labelstudio, lists, native, prodigy, tagged
from cilner.outputs import check_output, explain_write_errors, output_file

_PARTS: dict[str, Callable[[Document], object]] = {
    "marks": lambda document: any(span.score is None for span in document.spans),
    "guesses": lambda document: any(span.score is not None for span in document.spans),
    "checked types": lambda document: document.checks is not None,
    "checked passages": lambda document: any(
        not check.labels <= document.checked_for for check in document.checks or ()
    ),
    "rejected spans": lambda document: document.rejected,
    "unsure spans": lambda document: document.unsure,
    "id": lambda document: document.id is not None,
    "meta": lambda document: document.meta is not None,
    "author": lambda document: document.author,
    "time": lambda document: document.time,
}
_MARKS = {"marks"}
_RECORD = {"marks", "id", "meta"}
_ROWS = {*_RECORD, "guesses", "checked types"}
_TABLES = ("csv", "tsv", "xlsx")
_array = partial(write_json, array=True)

# Each format's writer, and the parts of a document that it holds.
_WRITERS: dict[str, tuple[Callable[[Placed, IO[bytes], OnNote], None], set[str]]] = {
    "jsonl": (partial(write_json, shape=lambda document, _: native.to_json(document)), {*_PARTS}),
    "json": (partial(_array, shape=lambda document, _: native.to_json(document)), {*_PARTS}),
    "conll": (partial(write_conll, scheme="bio"), _MARKS),
    "conll-io": (partial(write_conll, scheme="io"), _MARKS),
    "conll-bilou": (partial(write_conll, scheme="bilou"), _MARKS),
    "conll-bioes": (partial(write_conll, scheme="bioes"), _MARKS),
    "label-studio": (partial(_array, shape=labelstudio.to_task), {*_RECORD, "guesses"}),
    "label-studio-min": (partial(_array, shape=labelstudio.to_row), {*_RECORD, "author", "time"}),
    "prodigy": (partial(write_json, shape=prodigy.to_prodigy), {*_RECORD, "author"}),
    "doccano": (partial(write_json, shape=lists.to_doccano), _RECORD),
    "doccano-relations": (partial(write_json, shape=lists.to_doccano_relations), _RECORD),
    "huggingface": (partial(write_json, shape=tagged.to_tagged), _RECORD),
    "spacy-json": (partial(_array, shape=tagged.to_spacy_json), _MARKS),
    "spacy-pairs": (partial(_array, shape=lists.to_pair), _MARKS),
    "docbin": (write_docbin, _MARKS),
    **{name: (partial(write_table, format=name), _ROWS) for name in _TABLES},
    "parquet": (write_parquet, {*_RECORD, "guesses"}),
    "text": (write_text, set()),
}
WRITABLE = (*_WRITERS, "brat")
HOLDING_GUESSES = tuple(name for name, (_, holds) in _WRITERS.items() if "guesses" in holds)


def write(
    documents: Iterable[Document],
    destination: Path | IO[bytes],
    format: str = "jsonl",
    on_note: OnNote = ignore_note,
    *,
    compact: bool = False,
) -> None:
    """Write to a stream, or to a path that appears whole or not at all. brat takes a folder.

    A table has a row for each mark. If it is `compact`, only a document's first row has its text.
    """
    format = "conll" if format == "conll-bio" else format
    if format not in WRITABLE:
        raise InputError(f"--format {excerpt(format)} is not one of {', '.join(WRITABLE)}.")
    writer, holds = _WRITERS.get(format, (None, {"marks", "id"}))
    if format in _TABLES:
        writer = partial(write_table, format=format, compact=compact)
    placed = _placed(documents, format, holds, on_note)
    if not isinstance(destination, Path):
        if writer is None:
            raise InputError("brat keeps each document in two files. Name a folder to write to.")
        writer(placed, destination, on_note)
    elif writer is None:
        with explain_write_errors(destination):
            _require_empty(check_output(destination))
            with atomic_folder(destination) as folder:
                write_brat(placed, folder, on_note)
    else:
        with output_file(destination) as file:
            writer(placed, file, on_note)


def _require_empty(folder: Path) -> None:
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise InputError(f"{folder}: it is in use. Name a new or empty folder.")


def _placed(documents: Iterable[Document], format: str, holds: set[str], on_note: OnNote) -> Placed:
    missing = {name: has for name, has in _PARTS.items() if name not in holds}
    lost: Counter[str] = Counter()
    for number, document in enumerate(documents, 1):
        parts = [name for name, has in missing.items() if has(document)]
        lost.update(parts)
        if "guesses" in parts:  # without their scores they would pass for a person's marks
            document = replace(document, spans=tuple(s for s in document.spans if s.score is None))
        yield f"document {number}", document
    if lost:
        parts = [f"{name} (in {count:,})" for name, count in lost.items()]
        message = f"{format} has no place for {', '.join(parts)}; jsonl holds everything"
        on_note(Note("all documents", "skipped", message))
