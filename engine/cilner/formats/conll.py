"""One word a line with its tags in columns: CoNLL, Universal NER, GermEval."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import IO

from cilner.data import Document
from cilner.errors import InputError
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.record import Record, excerpt
from cilner.formats.source import Source
from cilner.formats.tokens import aligned, joined, tagged
from cilner.text.tags import OUTSIDE, Scheme, split_tag, tags_to_spans

_COMMENT = re.compile(r"# ?(?:(?P<key>[\w. ]+?) = ?(?P<value>.*)|newdoc|newpar)$")
_SPACES = re.compile(r"[ \t]+")
_DOCUMENT_START = "-DOCSTART-"
_CHUNK_LABELS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
_NO_TAG = {"_", "-", "0", "o"}


@dataclass(frozen=True, slots=True)
class Layout:
    """Which column holds what. Tag columns count from the right."""

    separator: str | None
    """None for any run of spaces and tabs."""
    width: int
    word: int
    tags: tuple[int, ...]
    bare: bool
    """Whether a label without a prefix is a tag, as in Few-NERD."""


@dataclass(slots=True)
class _Sentence:
    line: int = 0
    rows: list[list[str]] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)


def find_layout(sample: str) -> Layout | None:
    """The layout of a file that starts like this, or None if it holds no column of tags."""
    lines = [line for line in sample.split("\n") if line.strip() and _DOCUMENT_START not in line]
    lines = [line for line in lines if line[0] != "#"] or [
        line for line in lines if not _COMMENT.match(line)
    ]
    for separator in ("\t", None):
        rows = [_cells(line, separator) for line in lines[:5000]]
        if not rows:
            break
        width, count = Counter(map(len, rows)).most_common(1)[0]
        if width > 1 and count >= 0.6 * len(rows):
            columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
            if layout := _layout_of(columns, separator):
                return layout
    return None


def _layout_of(columns: Sequence[Sequence[str]], separator: str | None) -> Layout | None:
    width, height = len(columns), len(columns[0])
    numbered = width > 2 and sum(cell[:1].isdigit() for cell in columns[0]) >= 0.8 * height
    word = int(numbered)
    if sum(cell.count(" ") > 1 for cell in columns[word]) > height / 4:
        return None
    shares = {
        index - width: sum(bool(split_tag(cell)[0]) for cell in columns[index]) / height
        for index in range(word + 1, width)
    }
    tags = [index for index, share in shares.items() if share >= 0.5]
    tags = [index for index in tags if not _holds_chunks(columns[index])] or tags[-1:]
    if not tags and OUTSIDE in columns[-1] and shares[-1] >= 0.2:
        tags = [-1]
    # Prose that happens to end in "O" or "B-movie" has more words a line, and few lines.
    if not tags or (separator is None and width > 2 and height < 3 and word == 0):
        return None
    roles = [split_tag(cell)[0] for index in tags for cell in columns[index] if cell != OUTSIDE]
    return Layout(separator, width, word, tuple(tags), bare=roles.count("") >= len(roles) / 2)


def _holds_chunks(column: Sequence[str]) -> bool:
    """CoNLL-2003 has a column of phrase chunks that looks like one of entities."""
    labels = {split_tag(cell)[1] for cell in column} - {""}
    return bool(labels) and len(labels & _CHUNK_LABELS) > len(labels) / 2


def _cells(line: str, separator: str | None) -> list[str]:
    line = line.rstrip(" \t\r\n")
    if separator is None:
        return _SPACES.split(line.lstrip(" \t"))
    cells = line.split(separator)
    return [cell.strip(" ") for cell in cells] if " " in line else cells


def read_conll(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    if not source.sample.strip():
        return
    layout = find_layout(source.sample) or Layout(None, 2, 0, (-1,), bare=True)
    for sentence in _sentences(source, layout, options.texts_only, on_note):
        place = source.place(sentence.line)
        words = [row[layout.word] for row in sentence.rows]
        spans = [
            span
            for column in (() if options.texts_only else layout.tags)
            for span in tags_to_spans([row[column] for row in sentence.rows])
        ]
        if "text" in sentence.comments:
            document = aligned(sentence.comments["text"], words, spans, place, on_note)
        else:
            document = joined(words, spans)
        if "sent_id" in sentence.comments:
            document = replace(document, id=sentence.comments["sent_id"].strip())
        yield Record(document, place)


def _sentences(
    source: Source, layout: Layout, lenient: bool, on_note: OnNote
) -> Iterator[_Sentence]:
    sentence, tags = _Sentence(), {OUTSIDE}
    separator, width, word, last = layout.separator, layout.width, layout.word, layout.tags[-1]
    simple = len(layout.tags) == 1 and not word
    for number, line in source.lines():
        cells: list[str] | None = _cells(line, separator)
        if line.isspace() or not line or line.startswith(_DOCUMENT_START):
            if sentence.rows:
                yield sentence
            sentence = _Sentence()
            continue
        # Most lines are a plain word with a tag met before. Only the rest need a close look.
        if not (
            simple and cells and len(cells) == width and cells[last] in tags and cells[0] > "$"
        ):
            if _is_comment(line, layout, sentence):
                continue
            cells = _row(line, layout, lenient, source.place(number), on_note)
            if cells is None:
                continue
            tags.add(cells[last])
        if not sentence.rows:
            sentence.line = number
        sentence.rows.append(cells)
    if sentence.rows:
        yield sentence


def _is_comment(line: str, layout: Layout, sentence: _Sentence) -> bool:
    """A line that starts with # is a word, not a comment, if it has tags like any other."""
    if line[0] != "#":
        return False
    if match := _COMMENT.match(line.rstrip("\r\n")):
        if match["key"]:
            sentence.comments[match["key"]] = match["value"]
        return True
    cells = _cells(line, layout.separator)
    if len(cells) != layout.width:
        cells = _cells(line, None)
    if layout.word or len(cells) != layout.width:
        return True
    bare = layout.bare and (layout.separator or sentence.rows)
    return not (bare or all(split_tag(cells[column])[0] for column in layout.tags))


def _row(line: str, layout: Layout, lenient: bool, place: str, on_note: OnNote) -> list[str] | None:
    """The cells of a line with sound tags, or None if it holds no word."""
    cells = _cells(line, layout.separator)
    if len(cells) < layout.width:
        cells = _cells(line, None)
    if layout.word and re.fullmatch(r"\d+[-.]\d+", cells[0]):
        return None  # a treebank's contraction, whose parts follow
    if len(cells) == layout.width - 1 and line[0] in " \t" and split_tag(cells[-1])[0]:
        cells.insert(0, "")
    if layout.width == 2 and len(cells) > 2 and layout.separator is None:
        cells = [" ".join(cells[:-1]), cells[-1]]
    if lenient and len(cells) > layout.word:
        return cells + [OUTSIDE] * (layout.width - len(cells))
    if len(cells) != layout.width:
        raise InputError(
            f"{place}: {excerpt(line.strip())} has {len(cells)} of the {layout.width} columns "
            "that other lines have. Correct the line, or give --format if this is not CoNLL."
        )
    for column in layout.tags:
        cells[column] = _tag(cells[column], layout, place)
    if not cells[layout.word].strip():
        if any(cells[column] != OUTSIDE for column in layout.tags):
            return cells  # its tag may start a span; the rules trim or refuse the blank
        return None
    return cells


def _tag(cell: str, layout: Layout, place: str) -> str:
    if cell in _NO_TAG:
        return OUTSIDE
    if cell[:2] in ("b-", "i-"):
        return cell[0].upper() + cell[1:]
    if split_tag(cell)[0] or (layout.bare and cell):
        return cell
    raise InputError(
        f"{place}: {excerpt(cell)} is not a tag. Write O, or a label with a prefix such as B-PER."
    )


def write_conll(
    documents: Iterable[tuple[str, Document]], file: IO[bytes], on_note: OnNote, scheme: Scheme
) -> None:
    for place, document in documents:
        words, tags = tagged(document, scheme, place, on_note)
        if not words:
            on_note(Note(place, "skipped", "it has no words"))
            continue
        lines = [f"{word}\t{tag}" for word, tag in zip(words, tags, strict=True)]
        text = re.sub("[\r\n]", " ", document.text)
        if text != document.text:
            on_note(Note(place, "repaired", "its line breaks are written as spaces"))
        if text != " ".join(words):
            lines.insert(0, f"# text = {text}")
        file.write(("\n".join(lines) + "\n\n").encode())
