"""brat's standoff: a .txt file with an .ann file beside it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cilner.data import Document
from cilner.errors import InputError
from cilner.formats.options import Note, OnNote
from cilner.formats.record import Placed, Record, excerpt
from cilner.formats.shapes.fields import Context
from cilner.formats.source import Source
from cilner.formats.spans.marks import Marks

ENTITY = re.compile(r"T\w*\s+(\S+)\s+(\d{1,12}\s\d{1,12}(?:;\d{1,12}\s\d{1,12})*)(?:\s(.*))?$")
_OTHER = re.compile(r"(?:[REAMN#]\d*|\*)\s")
_FILE_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w[\w.-]{0,99}", re.A | re.I)


def partner(path: Path, suffix: str) -> Path | None:
    """The file beside this one that has the same name and that suffix."""
    candidates = (path.with_suffix(spelling) for spelling in (suffix, suffix.upper()))
    return next(filter(Path.is_file, candidates), None)


def read_brat(text: str, standoff: Source, name: str, context: Context) -> Record:
    marks, others = Marks(text, context), 0
    for number, line in standoff.lines():
        place, line = standoff.place(number), line.strip()
        if not (match := ENTITY.match(line)):
            if line and not _OTHER.match(line):
                raise InputError(
                    f"{place}: {excerpt(line)} is not a brat annotation. An entity is written as "
                    "T1, a tab, PER 0 4, a tab, and its words."
                )
            others += bool(line)
            continue
        # brat cuts a span at each line break. Only a gap with words in it is a true one.
        pieces = [(int(s), int(e)) for s, e in map(str.split, match[2].split(";"))]
        marks.context = replace(context, place=place)
        spans = marks.in_pieces(pieces, match[1])
        marks.spans += spans
        marks.quotes |= dict.fromkeys(spans, match[3] or "") if len(spans) == 1 else {}
    marks.context = context
    if others:
        context.skip(f"{others} lines hold relations, events, attributes or notes, not entities")
    return marks.record(id=name)


def write_brat(documents: Placed, folder: Path, on_note: OnNote) -> None:
    taken: set[str] = set()
    labels: dict[str, str] = {}
    for number, (place, document) in enumerate(documents, 1):
        name = document.id if isinstance(document.id, str) else ""
        if not _FILE_NAME.fullmatch(name):
            name = f"{number:07}"
        while name.lower() in taken:
            name += f"-{number}"
        taken.add(name.lower())
        for label in {span.label for span in document.spans} - labels.keys():
            labels[label] = "_".join(label.split())
            if labels[label] != label:
                on_note(Note(place, "repaired", f"the label {label} is written as {labels[label]}"))
        (folder / f"{name}.txt").write_bytes(document.text.encode())
        (folder / f"{name}.ann").write_bytes("".join(_lines(document, labels)).encode())
    entities = "\n".join(sorted(labels.values()))
    sections = f"[entities]\n{entities}\n[relations]\n[events]\n[attributes]\n"
    (folder / "annotation.conf").write_bytes(sections.encode())


def _lines(document: Document, labels: dict[str, str]) -> Iterator[str]:
    for number, span in enumerate(document.spans, 1):
        pieces = list(re.compile(r"[^\r\n]+").finditer(document.text, span.start, span.end))
        ranges = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
        words = " ".join(piece[0] for piece in pieces)
        yield f"T{number}\t{labels[span.label]} {ranges}\t{words}\n"
