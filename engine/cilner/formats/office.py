"""The text of Word and PDF files."""

import re
import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cilner.data import Document
from cilner.errors import InputError
from cilner.formats import limits
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.plain import split_lines
from cilner.formats.record import Record
from cilner.formats.source import Source, parsing

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Paragraphs within (text boxes), settings, text that was moved away, and copies for old readers.
_NOT_TEXT = {"p", "pPr", "del", "moveFrom", "Fallback"}


def zip_members(source: Source) -> list[str]:
    with parsing(source.name, "ZIP, Word or Excel"), zipfile.ZipFile(source.rewound()) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_size(source.name, size, limits.LOADED_BYTES)
        return archive.namelist()


def word_part(members: list[str]) -> str | None:
    return next((name for name in members if re.fullmatch(r"word/document\d*\.xml", name)), None)


def read_docx(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    # python-docx leaves out tracked insertions, content controls and text boxes.
    from defusedxml.ElementTree import fromstring

    part = word_part(zip_members(source)) or "word/document.xml"
    with parsing(source.name, "Word"), zipfile.ZipFile(source.rewound()) as archive:
        texts = ["".join(_text(each)) for each in _paragraphs(fromstring(archive.read(part)))]
    lines = ((f"{source.name}, paragraph {n}", f"{text}\n") for n, text in enumerate(texts, 1))
    return split_lines(lines, "file" if options.split == "file" else "line")


def _name(element: "Element") -> str:
    return element.tag.rpartition("}")[2]


def _paragraphs(element: "Element") -> Iterator["Element"]:
    for child in element:
        if _name(child) == "p":
            yield child
        if _name(child) != "Fallback":
            yield from _paragraphs(child)


def _text(element: "Element") -> Iterator[str]:
    for child in element:
        name = _name(child)
        if name == "t":
            yield child.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name not in _NOT_TEXT:
            yield from _text(child)


def read_pdf(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    from pypdf import PdfReader

    limits.check_size(source.name, source.size, limits.LOADED_BYTES)
    with parsing(source.name, "PDF"):
        reader = PdfReader(source.rewound())
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError(f"{source.name}: it needs a password. Save a copy without one.")
        texts = [page.extract_text().strip() for page in reader.pages]
    if not any(texts):
        raise InputError(f"{source.name}: it has no text layer. If it is a scan, run OCR on it.")
    pages = [(f"{source.name}, page {number}", text) for number, text in enumerate(texts, 1)]
    for place in (place for place, text in pages if not text):
        on_note(Note(place, "skipped", "the page has no text layer"))
    if options.split is None:  # a PDF's lines end mid-sentence
        return (Record(Document(text), place) for place, text in pages if text)
    lines = ((place, line) for place, text in pages for line in f"{text}\n\n".splitlines(True))
    return split_lines(lines, options.split)
