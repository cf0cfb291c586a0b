"""PubTator: a title and an abstract, then a line for each mention. Together they are a document."""

import re
from collections.abc import Iterator
from itertools import groupby

from cilner.errors import InputError
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.record import Record, excerpt
from cilner.formats.shapes.fields import Context
from cilner.formats.source import Source
from cilner.formats.spans.marks import Marks

TITLE = re.compile(r"^[^|\s]+\|t\|", re.MULTILINE)
_TEXT = re.compile(r"([^|\s]+)\|(\w{1,20})\|(.*)", re.DOTALL)
_ID = re.compile(r"[^|\s]*")


def read_pubtator(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    lines = ((n, line.rstrip("\t\r\n")) for n, line in source.lines() if line.strip(" \t\r\n\x1a"))
    relations = 0
    for key, group in groupby(lines, lambda pair: _ID.findall(pair[1])[0]):
        members = list(group)
        texts = [match[3] for _, line in members if (match := _TEXT.fullmatch(line))]
        if not texts and key.startswith("#"):
            continue
        place = source.place(members[0][0])
        # The offsets count one character between the title and the abstract.
        text = " ".join(texts if texts[-1:] != [""] else texts[:-1])
        marks = Marks(text, Context(place, options, on_note))
        for number, line in members:
            cells = line.split("\t")
            if _TEXT.fullmatch(line) or (texts and options.texts_only):
                continue
            if texts and len(cells) > 4 and cells[1].strip().isdecimal():
                marks.add([dict(zip(("start", "end", "text", "label"), cells[1:], strict=False))])
            elif texts and len(cells) > 2 and not cells[1].strip().isdecimal():
                relations += 1
            else:
                raise InputError(
                    f"{source.place(number)}: {excerpt(line)} is not a mention in the text above. "
                    "One has the text's id, a start, an end, its words and a type, parted by tabs."
                )
        yield marks.record(explicit=True, id=key)
    if relations:
        on_note(Note(source.name, "skipped", f"{relations} lines hold relations, not entities"))
