"""brat's standoff: a .txt file with an .ann file beside it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from cilner.data import Document, Span
from cilner.errors import InputError
from cilner.formats.options import Note, OnNote
from cilner.formats.record import Placed, Record, describe, excerpt
from cilner.formats.source import Source

ENTITY = re.compile(r"T\w*\s+(\S+) +(\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*)(?:[\t ](.*))?$")
_OTHER = re.compile(r"(?:[REAMN#]\d*|\*)\s")
_FILE_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w[\w.-]{0,99}", re.A | re.I)


def partner(path: Path, suffix: str) -> Path | None:
    """The file beside this one that has the same name and that suffix."""
    candidates = (path.with_suffix(spelling) for spelling in (suffix, suffix.upper()))
    return next(filter(Path.is_file, candidates), None)


def read_brat(text: str, standoff: Source, name: str, on_note: OnNote) -> Record:
    quotes: dict[Span, str] = {}
    spans, unsure, others = [], [], 0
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
        pieces = sorted(tuple(map(int, piece.split())) for piece in match[2].split(";"))
        span = Span(pieces[0][0], pieces[-1][1], match[1])
        # brat cuts a span at each line break. Only a gap with words in it is a true one.
        if any(_has_gap(text, left[1], right[0]) for left, right in pairwise(pieces)):
            unsure.append(span)
            message = f"{describe(span, text)}: it is in separate pieces; left as unsure"
            on_note(Note(place, "refused", message))
        else:
            spans.append(span)
            quotes[span] = match[3] or ""
    if others:
        message = f"{others} lines hold relations, events, attributes or notes, not entities"
        on_note(Note(standoff.name, "skipped", message))
    return Record(
        Document(text, tuple(spans), unsure=tuple(unsure), id=name), standoff.name, quotes
    )


def _has_gap(text: str, start: int, end: int) -> bool:
    # One character is a line break, even where the offsets have shifted away from it.
    return end - start > 1 and bool(text[start:end].strip())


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
