"""Works out the layout of a file that has one word a line and tags in columns."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cilner.text.tags import OUTSIDE, split_tag

COMMENT = re.compile(r"# ?(?:(?P<key>\w[\w.]*(?: id)?) = ?(?P<value>.*)|newdoc|newpar)$")
DOCUMENT_START = "-DOCSTART-"

_SAMPLE_LINES = 5000
_TITLE_LINES = 20
_FEW_LINES = 10
_SPACES = re.compile(r"[ \t]+")
_TREEBANK_ROW = re.compile(r"^\d+(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}$", re.MULTILINE)
_CHUNK_LABELS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
_WORD_NAMES = {"word", "words", "token", "tokens", "form", "text"}
_TAG_NAMES = {
    "tag",
    "tags",
    "label",
    "labels",
    "ner",
    "ner_tag",
    "ner_tags",
    "entity",
    "bio",
    "iob",
}


@dataclass(frozen=True, slots=True)
class Layout:
    separator: str | None = None
    """None for any run of spaces and tabs."""
    quoted: bool = False
    """Whether a spreadsheet saved it, quoting cells."""
    width: int = 2
    word: int = 0
    tags: tuple[int, ...] = (1,)
    bare: bool = True
    """Whether a label without a prefix is a tag, as in Few-NERD."""
    numbered: bool = False
    """Whether the first column counts a sentence's words."""
    treebank: bool = False
    """CoNLL-U, whose last column may hold a tag as one of several features."""
    sentence: int | None = None
    """A column that names the sentence, in place of blank lines."""
    header: int = 0
    """The line that names the columns, if any."""
    title: int = 0
    """How many lines at the top are a title."""

    def cells(self, line: str) -> list[str]:
        line = line.rstrip(" \t\r\n")
        if self.separator is None:
            return _SPACES.split(line.lstrip(" \t"))
        cells = line.split(self.separator)
        if self.quoted and '"' in line:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=self.separator, strict=True))
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        return [cell.strip(" ") for cell in cells] if " " in line else cells


def find_layout(sample: str, expected: bool = False) -> Layout | None:
    """The layout of a file that starts like this, or None if it holds no column of tags.

    Less evidence will do where columns are `expected`, by the file's name or an option.
    """
    if len(_TREEBANK_ROW.findall(sample)) > sample.count("\n") / 5:
        return Layout("\t", width=10, word=1, tags=(9,), numbered=True, treebank=True)
    lines = sample.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    for separator in ("\t", ",", ";", "|", None):
        if separator and separator not in sample:
            continue
        quoted = separator != "\t" or '""""' in sample or '"O"' in sample
        layout = _with_header(Layout(separator, quoted), lines)
        if layout.header and {"start", "end"} <= {*layout.cells(lines[layout.header - 1].lower())}:
            return None  # a table with one row a mark
        body = [line for line in lines[layout.header :] if not line.startswith(DOCUMENT_START)]
        body = [line for line in body if line.strip(f" \t{separator or ''}")]
        body = [line for line in body if not line.startswith(("#", '"#'))] or [
            line for line in body if not COMMENT.match(line)
        ]
        rows = [layout.cells(line) for line in body]
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        if width > 1 and count >= 0.5 * len(rows):
            columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
            if found := _with_columns(layout, columns, expected):
                return replace(found, title=_title_lines(found, lines))
    return None


def _with_header(layout: Layout, lines: Sequence[str]) -> Layout:
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        names = [name.casefold() for name in layout.cells(line)]
        if any(split_tag(cell)[0] for cell in layout.cells(line)[1:]):
            break
        words = [index for index, name in enumerate(names) if name in _WORD_NAMES]
        if words and not _TAG_NAMES.isdisjoint(names):
            sentence = next((n for n, name in enumerate(names) if name.startswith("sent")), None)
            return replace(layout, header=number, word=words[0], sentence=sentence)
    return layout


def _title_lines(layout: Layout, lines: Sequence[str]) -> int:
    """A title is a few lines that are not rows, above the header or above a blank line."""
    if layout.header:
        return layout.header - 1
    for number, line in enumerate(lines[:4]):
        if not line.strip(f" \t{layout.separator or ''}"):
            return number
        tagged = any(split_tag(cell)[0] for cell in (*line.split(), *layout.cells(line)))
        if tagged or line[0] == "#" or (layout.bare and len(layout.cells(line)) == layout.width):
            break
    return 0


def _with_columns(
    layout: Layout, columns: Sequence[Sequence[str]], expected: bool
) -> Layout | None:
    width, height = len(columns), len(columns[0])
    counts = sum(cell[:1].isdigit() for cell in columns[0]) >= 0.8 * height
    numbered = width > 2 and counts and layout.sentence != 0
    word = layout.word if layout.header else int(numbered)
    if not layout.header and height > 2 and _tag_share(columns[0]) > 0.9 > _tag_share(columns[-1]):
        word = next(index for index in range(width) if _tag_share(columns[index]) < 0.9)
    if word >= width or sum(cell.count(" ") > 1 for cell in columns[word]) > height / 4:
        return None
    tags = _tag_columns(columns, word)
    if expected and not tags and width == 2 and layout.separator == "\t":
        tags = (1 - word,)
    if not tags or (not layout.header and any(map(_holds_prose, columns))):
        return None
    roles = [split_tag(cell)[0] for index in tags for cell in columns[index] if cell != OUTSIDE]
    bare = roles.count("") > len(roles) / 2 or not roles
    plain = expected or layout.header or layout.separator == "\t" or numbered
    if not plain and height < _FEW_LINES and _may_be_prose(columns, tags[-1]):
        return None
    return replace(layout, width=width, word=word, tags=tags, bare=bare, numbered=numbered)


def _may_be_prose(columns: Sequence[Sequence[str]], tags: int) -> bool:
    """A few short lines may happen to end in "O" or "B-movie"."""
    return _tag_share(columns[tags]) < 0.75 or (len(columns) > 2 and len(columns[0]) < 2)


def _tag_share(column: Sequence[str]) -> float:
    return sum(bool(split_tag(cell)[0]) for cell in column) / len(column)


def _tag_columns(columns: Sequence[Sequence[str]], word: int) -> tuple[int, ...]:
    shares = {index: _tag_share(column) for index, column in enumerate(columns) if index != word}
    tags = [index for index, share in shares.items() if share >= 0.5]
    if not tags:
        last = len(columns) - 1
        return (last,) if shares.get(last, 0) >= 0.2 and OUTSIDE in columns[last] else ()
    return tuple([index for index in tags if not _holds_chunks(columns[index])] or tags[-1:])


def _holds_chunks(column: Sequence[str]) -> bool:
    """CoNLL-2003 has a column of phrase chunks that looks like one of entities."""
    labels = {split_tag(cell)[1] for cell in column} - {""}
    return len(labels & _CHUNK_LABELS) > len(labels) / 2


def _holds_prose(column: Sequence[str]) -> bool:
    return sum(cell.count(" ") > 2 for cell in column) > len(column) / 2
