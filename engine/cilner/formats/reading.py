"""Finds the reader for a file or folder, and runs the span rules over what it gives."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO

from cilner.data import Document, Span
from cilner.errors import InputError
from cilner.formats import limits
from cilner.formats.brat import partner, read_brat
from cilner.formats.conll import read_conll
from cilner.formats.delimited import csv_rows, read_csv
from cilner.formats.docbin import read_docbin
from cilner.formats.inline import kept_markup, read_inline
from cilner.formats.jsonfiles import first_shape, read_json
from cilner.formats.office import read_docx, read_pdf
from cilner.formats.options import (
    DEFAULT_OPTIONS,
    OFFSETS,
    SPLITS,
    Note,
    OnNote,
    ReadOptions,
    ignore_note,
)
from cilner.formats.parquet import read_parquet
from cilner.formats.plain import read_text
from cilner.formats.plausible import Plausibility
from cilner.formats.recognise import ForeignFileError, recognise
from cilner.formats.record import Record, excerpt
from cilner.formats.records import SHAPES
from cilner.formats.rules import repair
from cilner.formats.shapes.fields import Context
from cilner.formats.source import Source, open_source
from cilner.formats.tables import Row
from cilner.formats.tools.pubtator import read_pubtator
from cilner.formats.tools.webanno import read_webanno
from cilner.formats.tools.xmlfiles import read_bioc, read_uima
from cilner.formats.visits import Visit, Visits
from cilner.formats.xlsx import first_sheet, read_xlsx
from cilner.messages import Flag, Message

_READERS: dict[str, Callable[[Source, ReadOptions, OnNote], Iterator[Record]]] = {
    **dict.fromkeys(SHAPES, read_json),
    "conll": read_conll,
    "webanno": read_webanno,
    "uima": read_uima,
    "pubtator": read_pubtator,
    "bioc": read_bioc,
    "inline": read_inline,
    "docbin": read_docbin,
    "csv": read_csv,
    "xlsx": read_xlsx,
    "parquet": read_parquet,
    "docx": read_docx,
    "pdf": read_pdf,
    "text": read_text,
}
READABLE = (*_READERS, "brat")

_ALIASES = {"json": "jsonl", "tsv": "csv", "txt": "text", "doccano-relations": "doccano"}
_HIDDEN = re.compile(r"\.|~\$|__MACOSX$|(?:thumbs\.db|desktop\.ini)$", re.IGNORECASE)
_ABOUT_THE_FOLDER = re.compile(r"(?:readme|licen[cs]e)(?:\.\w+)?$|.*\.conf$", re.IGNORECASE)
_UNMARKED = ("text", "docx", "pdf")


def read(
    path: Path, options: ReadOptions = DEFAULT_OPTIONS, on_note: OnNote = ignore_note
) -> Iterator[Document]:
    """The documents of a file or folder, all valid. Every change to one goes to `on_note`."""
    return Reading(path, options, on_note)


def read_for_scoring(
    path: Path, options: ReadOptions, on_note: OnNote, all_checked: bool
) -> list[Document]:
    """Like `read`. As in an import, a document that nobody seems to have opened has no checks."""
    reading = Reading(path, options, on_note)
    documents, visits = list(reading), reading.visits
    if warning := visits.judge(all_checked, is_import=False):
        on_note(Note(str(path), "warning", warning))
    pairs = zip(documents, visits, strict=True)
    return [replace(d, checks=()) if visit == Visit.UNVISITED else d for d, visit in pairs]


def read_cells(source: Source, options: ReadOptions) -> Iterator[Row]:
    """The rows of a CSV file, or of a workbook's first sheet, with nothing taken for a header."""
    return (
        first_sheet(source) if source.head.startswith(b"PK\x03\x04") else csv_rows(source, options)
    )


def read_stream(
    stream: IO[bytes],
    name: str,
    options: ReadOptions = DEFAULT_OPTIONS,
    on_note: OnNote = ignore_note,
    first_line: int = 1,
) -> Iterator[Document]:
    """Like `read`, for an upload. Messages call it `name`, and count lines from `first_line`."""
    reading = Reading(Path(name), options, on_note)
    with _errors_named(name), open_source(stream, name, options.encoding, first_line) as source:
        yield from reading.source(source, recognise(source, reading.options), reading.options)
    reading.plausibility.judge()


def detect(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> str:
    """The name of a file's format. A folder is "brat" if it has .ann files, else "folder"."""
    options = checked_options(options)
    with _errors_named(str(path)):
        if path.is_dir():
            return options.format or ("brat" if _has_standoff(_files(path)) else "folder")
        if _brat_pair(path, options):
            return "brat"
    with open_file(path, options) as source:
        name = recognise(source, options)
        return first_shape(source) if name == "jsonl" and not options.format else name


class Reading(Iterator[Document]):
    """The documents of a file or folder, to be gone through once. A label keeps one spelling."""

    def __init__(self, path: Path, options: ReadOptions, on_note: OnNote) -> None:
        self.path, self.options = Path(path), checked_options(options)
        self.spellings: dict[str, str] = {}
        self.plausibility = Plausibility(str(path), options, on_note)
        self.on_note = self.plausibility.pass_on
        self.visits = Visits()
        """Once all documents are read, it can tell which of them nobody opened."""
        self._is_explicit = False
        self._documents = self._read()

    def __next__(self) -> Document:
        return next(self._documents)

    def _read(self) -> Iterator[Document]:
        is_folder = os.path.isdir(self.path)  # noqa: PTH112
        for document in self.folder(self.path) if is_folder else self.file(self.path):
            self.visits.add(document, self._is_explicit)
            yield document
        self.plausibility.judge()

    def folder(self, folder: Path) -> Iterator[Document]:
        with _errors_named(str(folder)):
            files = _files(folder)
        standoff = _has_standoff(files)
        for path in files:
            if path.suffix.lower() == ".ann" and partner(path, ".txt"):
                continue  # read with its text
            if _ABOUT_THE_FOLDER.match(path.name) and not partner(path, ".ann"):
                if not (standoff and path.suffix == ".conf"):
                    self.on_note(Note(str(path), "skipped", "it describes the folder"))
                continue
            try:
                yield from self.file(path, path.relative_to(folder).as_posix(), standoff)
            except ForeignFileError as error:
                self.on_note(Note(str(path), "skipped", Message("this is ", error.kind)))

    def file(self, path: Path, member: str = "", among_brat: bool = False) -> Iterator[Document]:
        """`member` is the file's name within the folder being read, if there is one."""
        options = self.options
        with _errors_named(str(path)):
            pair = _brat_pair(path, options)
        if pair:
            yield self._brat(*pair)
            return
        if among_brat and options.format == "brat":
            options = replace(options, format="text")
        with open_file(path, options) as source:
            name = recognise(source, options)
            if member and name == "inline":
                options = replace(options, split=options.split or "file")
            if not member or name not in _UNMARKED:
                yield from self.source(source, name, options)
                return
            options = replace(options, split=options.split or "file")
            for document in self.source(source, name, options):
                # Among annotated texts, one without an .ann file has not had its turn.
                document = replace(document, id=member, checks=() if among_brat else None)
                yield repair(document, source.name)

    def source(self, source: Source, name: str, options: ReadOptions) -> Iterator[Document]:
        if not options.texts_only:
            limits.check_size(source.name, source.size, limits.FILE_BYTES)
        if name == "brat":
            raise InputError(
                f"{source.name}: brat keeps a text and its spans in two files. Put the .txt and "
                ".ann files side by side under one name, and give their folder."
            )

        is_guessed = name == "text" and not (options.format or options.texts_only)
        if is_guessed and (note := kept_markup(source)):
            self.on_note(note)

        @cache
        def labels() -> list[str]:
            with source.aside():
                records = _READERS[name](source, options, ignore_note)
                return sorted({span.label for record in records for span in record.document.spans})

        for record in _READERS[name](source, options, self.on_note):
            document = record.document
            if record.unknown and document.checks != () and not options.texts_only:
                unsure = (Span(*where, label) for where in record.unknown for label in labels())
                document = replace(document, unsure=(*document.unsure, *unsure))
            yield self._finished(record._replace(document=document) if record.unknown else record)

    def _brat(self, text_path: Path, standoff_path: Path) -> Document:
        with open_file(text_path, self.options) as source:
            text = source.text()
        if self.options.texts_only:
            return self._finished(Record(Document(text, id=text_path.stem), source.name))
        with open_file(standoff_path, self.options) as standoff:
            context = Context(standoff.name, self.options, self.on_note)
            return self._finished(read_brat(text, standoff, text_path.stem, context))

    def _finished(self, record: Record) -> Document:
        document = record.document
        if self.options.texts_only:
            document = Document(document.text, id=document.id, meta=document.meta)
        document = repair(document, record.place, self.on_note, record.quotes, self.spellings)
        self._is_explicit = record.explicit
        self.plausibility.add(document)
        return document


def checked_options(options: ReadOptions) -> ReadOptions:
    name = options.format and options.format.lower()
    name = name and ("conll" if name.startswith("conll-") else _ALIASES.get(name, name))
    for flag, value, choices in (
        ("format", name, READABLE),
        ("split", options.split, SPLITS),
        ("offsets", options.offsets, OFFSETS),
    ):
        if value and value not in choices:
            given = Flag(flag, excerpt(value))
            raise InputError(Message(given, f" is not one of {', '.join(choices)}."))
    return replace(options, format=name)


def _files(folder: Path) -> list[Path]:
    """In the order in which a file manager shows them: 2 before 10."""

    def order(path: Path) -> list[str]:
        return [re.sub(r"\d+", lambda match: match[0].zfill(20), path.name.casefold()), path.name]

    found = []
    for path in sorted(folder.iterdir(), key=order):
        if _HIDDEN.match(path.name):
            continue
        if path.is_file():
            found.append(path)
        elif path.is_dir() and not (
            path.is_symlink() and folder.resolve().is_relative_to(path.resolve())
        ):
            found += _files(path)
    return found


def _has_standoff(files: list[Path]) -> bool:
    return any(path.suffix.lower() == ".ann" for path in files)


def _brat_pair(path: Path, options: ReadOptions) -> tuple[Path, Path] | None:
    if options.format not in (None, "brat") or path.suffix.lower() not in (".txt", ".ann"):
        return None
    text, standoff = partner(path, ".txt"), partner(path, ".ann")
    return (text, standoff) if text and standoff else None


@contextmanager
def open_file(path: Path, options: ReadOptions) -> Iterator[Source]:
    name = str(path).encode(errors="replace").decode()
    with (
        _errors_named(name),
        path.open("rb") as file,
        open_source(file, name, options.encoding) as source,
    ):
        yield source


@contextmanager
def _errors_named(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file or folder. Check the path.") from None
    except OSError as error:
        raise InputError(
            f"{error.filename or name}: cannot be read ({error.strerror or error}). Check the "
            "path and its permissions, and close any program that has it open."
        ) from None
