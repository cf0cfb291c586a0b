"""Works out the layout of a file that has one word a line and tags in columns."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

from cilner.formats.names import label_rank, suggests
from cilner.formats.tagging import Spelling, find_spelling, tag_share
from cilner.text.tags import OUTSIDE, split_tag

COMMENT = re.compile(r"# ?(?:(?P<key>\w[\w.]*(?: id)?) = ?(?P<value>.*)|newdoc|newpar)$")
DOCUMENT_START = "-DOCSTART-"

_SAMPLE_LINES = 5000
_TITLE_LINES = 20
_FEW_LINES = 10
_SEPARATORS = ("\t", ",", ";", "|", None)
_TIGHT_SEPARATORS = ("\u3000", "::", ":", "/", "\\", "_")
"""Among spaces, these join each of a sentence's words to its tag."""
_SIGN_OF_COLUMNS = re.compile(r"\t|[BI]-\w|[,;|]O\b")
_SPACES = re.compile(r"[ \t]+")
_TREEBANK_ROW = re.compile(r"^\d+(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}$", re.MULTILINE)
_CHUNK_LABELS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
_ROLES = frozenset("OBILEUS")
_WORD_NAMES = {"word", "words", "token", "tokens", "form", "text"}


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
    sentence: tuple[int, ...] = ()
    """The columns that name the sentence, in place of blank lines."""
    header: int = 0
    """The line that names the columns, if any."""
    title: int = 0
    """How many lines at the top are a title."""
    guessed_header: bool = False
    """Whether the header is known only by having no tags."""
    spelling: Spelling = Spelling()  # noqa: RUF009
    roles_apart: bool = False
    """Whether a tag takes the last two cells, as B and PER."""

    def cells(self, line: str) -> list[str]:
        cells = self._split(line.rstrip(" \t\r\n"))
        if self.roles_apart and len(cells) > 2 and cells[-2] in _ROLES:
            return [*cells[:-2], OUTSIDE if cells[-2] == OUTSIDE else "-".join(cells[-2:])]
        return cells

    def _split(self, line: str) -> list[str]:
        if self.separator is None:
            return _SPACES.split(line.lstrip(" \t"))
        cells = line.split(self.separator)
        if self.quoted and '"' in line:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=self.separator, strict=True))
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        return [cell.strip(" ") for cell in cells] if " " in line else cells

    def completed(self, cells: list[str]) -> list[str]:
        """Joins a label that holds spaces, and adds the empty tag of a word outside entities."""
        last = self.width - 1
        if len(cells) <= last and not self.spelling.outside:
            return [*cells, *[""] * (self.width - len(cells))]
        is_cut = self.separator is None and len(cells) > self.width
        if (
            is_cut
            and split_tag(cells[last])[0] not in ("", OUTSIDE)
            and not split_tag(cells[-1])[0]
        ):
            return [*cells[:last], " ".join(cells[last:])]
        return cells


def find_layout(sample: str, expected: bool = False) -> Layout | None:
    """The layout of a file that starts like this, or None if it holds no column of tags.

    Less evidence will do where columns are `expected`, by the file's name or an option.
    """
    if len(_TREEBANK_ROW.findall(sample)) > sample.count("\n") / 5:
        return Layout("\t", width=10, word=1, tags=(9,), numbered=True, treebank=True)
    lines = sample.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    if _is_prose(lines[:200]):
        return None
    for separator in _SEPARATORS if " " in sample else (*_SEPARATORS, *_TIGHT_SEPARATORS):
        if separator and separator not in sample:
            continue
        quoted = separator in (",", ";", "|", None) or '""""' in sample or '"O"' in sample
        layout = _with_header(Layout(separator, quoted), lines)
        if _has_roles_apart(layout, lines):
            layout = replace(layout, roles_apart=True, tags=(layout.tags[0] - bool(layout.header),))
        if found := _with_rows(layout, lines, expected):
            return _with_top(found, lines)
    return None


def _is_prose(lines: Sequence[str]) -> bool:
    """A quick look that saves most plain text the search: long lines, no header, no tags."""
    rows = [line.split() for line in lines if line.strip()]
    long = sum(len(row) > 10 and row[0][0] != "#" and OUTSIDE not in row for row in rows)
    is_table = _SIGN_OF_COLUMNS.search("\n".join(lines)) is not None
    return 2 * long > len(rows) and len(rows[0]) > 5 and not is_table


def _with_rows(layout: Layout, lines: Sequence[str], expected: bool) -> Layout | None:
    blank = f" \t{layout.separator or ''}"
    body = [line for line in lines[layout.header :] if not line.startswith(DOCUMENT_START)]
    has_gaps = any(not line.strip(blank) for line in "\n".join(body).strip().split("\n"))
    body = [line for line in body if line.strip(blank)]
    body = [line for line in body if not line.startswith(("#", '"#'))] or [
        line for line in body if not COMMENT.match(line)
    ]
    rows = [layout.cells(line) for line in body]
    if _are_sentences(rows):
        return None
    outside = Counter(len(row) for row in rows if row[-1] == OUTSIDE)
    if outside and layout.separator is None:
        rows = list(map(replace(layout, width=outside.most_common(1)[0][0]).completed, rows))
    elif (last := _last_tags(layout, body)) and not any(OUTSIDE in row[last:] for row in rows):
        padded = replace(layout, width=last + 1, spelling=Spelling(""))
        rows = list(map(padded.completed, rows))
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if width < 2 or count < 0.5 * len(rows):
        return None
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    names = {name.casefold() for name in layout.cells(lines[layout.header - 1])}
    if layout.header and {"start", "end"} <= names and not any(OUTSIDE in c for c in columns):
        return None  # a table with one row a mark
    return _with_columns(layout, columns, expected, has_gaps)


def _last_tags(layout: Layout, lines: Sequence[str]) -> int:
    """The column whose empty cells would mean "no entity". 0 if there is none."""
    if layout.header:
        return layout.tags[0]
    rows = [layout.cells(line) for line in lines if line.endswith(layout.separator or "\n")]
    if 2 * len(rows) <= len(lines):
        return 0
    ends_in_words = 3 * max(Counter(row[-1] for row in rows).values()) < len(rows)
    return min(map(len, rows)) if ends_in_words else 0


def _has_roles_apart(layout: Layout, lines: Sequence[str]) -> bool:
    """Whether a column of B, I and O stands before one with the types, as spaCy's words have."""
    rows = [layout.cells(line) for line in lines[layout.header : 200] if line.strip()]
    typed = [row for row in rows if len(row) > 2 and row[-2] in ("B", "I") and len(row[-1]) > 1]
    outside = [
        row for row in rows if row[-1] == OUTSIDE or row[-2:] in ([OUTSIDE, "_"], [OUTSIDE, "-"])
    ]
    is_all = len(typed) + len(outside) > 0.7 * len(rows)
    untyped = sum(
        row[-1] in ("B", "I") or split_tag(row[-1])[0] not in ("", OUTSIDE) for row in rows
    )
    return is_all and bool(typed) and not untyped


def _are_sentences(rows: Sequence[Sequence[str]]) -> bool:
    """A line that holds a sentence with its tags has many, and is as long as the sentence."""
    rows = rows[:200]
    several = sum(len(row) > 15 or (len(row) > 5 and row.count(OUTSIDE) > 1) for row in rows)
    usual = max(Counter(map(len, rows)).values(), default=0)
    is_even = usual > 0.8 * len(rows) and usual > 1
    return not is_even and 3 * several > len(rows)


def _with_header(layout: Layout, lines: Sequence[str]) -> Layout:
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        names = layout.cells(line)
        if not layout.separator and len(names) > 5:
            continue  # a sentence
        if any(split_tag(cell)[0] for cell in names[1:]):
            break
        words = [n for n, name in enumerate(names) if name.casefold() in _WORD_NAMES]
        if words and (tags := [n for n, name in enumerate(names) if _names_tags(name)]):
            ids = {n: name.casefold() for n, name in enumerate(names)}
            sentence = [n for n, name in ids.items() if name.startswith("sent")][:1]
            sentence += [n for n, name in ids.items() if name.startswith("doc") and sentence]
            word = min(words, key=lambda n: ids[n] == "text")
            return replace(
                layout, header=number, word=word, tags=(tags[-1],), sentence=(*sentence,)
            )
    return layout


def _names_tags(name: str) -> bool:
    is_named = suggests(name, "tags") or label_rank(name) is not None
    return is_named and len(name) < 30 and not suggests(name, "grammar")


def _with_top(layout: Layout, lines: Sequence[str]) -> Layout:
    """Finds the title, and a header whose names are unknown: a first row without tags."""
    layout = replace(layout, title=_title_lines(layout, lines))
    rows = (
        (number, layout.cells(line))
        for number, line in enumerate(lines[layout.title : _TITLE_LINES], layout.title + 1)
        if line.strip() and not line.startswith(("#", '"#', DOCUMENT_START))
    )
    number, cells = next(rows, (0, []))
    if layout.header or len(cells) != layout.width or layout.word >= len(cells):
        return layout
    tags = [layout.spelling.standard(cells[column]) for column in layout.tags]
    if any(split_tag(tag)[0] or not tag.strip("_-") or tag.isdecimal() for tag in tags):
        return layout
    below = [full for _, row in rows if len(full := layout.completed(row)) == layout.width]
    is_repeated = layout.bare and sum(tags[-1] in layout.cells(line)[1:] for line in lines) > 1
    if not layout.bare or (not is_repeated and _is_header(layout, cells, below)):
        return replace(layout, header=number, guessed_header=True)
    return layout


def _is_header(layout: Layout, cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Among bare labels, a header reads like a word with a type that no other word has."""
    tag, others = cells[layout.tags[0]], [row[layout.tags[0]] for row in below]
    if cells[layout.word].casefold() in _WORD_NAMES or _names_tags(tag):
        return True
    if tag.isupper() or len(set(others)) < 2:
        return False
    is_own_sentence = any(below[0][n] not in ("", cells[n]) for n in layout.sentence)
    starts_sentence = others[0] == layout.spelling.outside and below[0][layout.word].istitle()
    return "".join(others).isupper() or is_own_sentence or (starts_sentence and tag.istitle())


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
    layout: Layout, columns: Sequence[Sequence[str]], expected: bool, has_gaps: bool
) -> Layout | None:
    width, height = len(columns), len(columns[0])
    runs = {n: count for n in range(width - 2) if (count := _count_runs(columns[n]))}
    word = layout.word if layout.header else _word_column(columns, runs)
    if word >= width or sum(cell.count(" ") > 1 for cell in columns[word]) > height / 4:
        return None
    runs = {n: count for n, count in runs.items() if n < word}
    if not layout.sentence and not has_gaps:
        layout = replace(layout, sentence=tuple(runs))
    numbered = width > 2 and _is_numbers(columns[0]) and 0 not in (*layout.sentence, *runs)
    numbered = numbered and 2 * sum("-" in cell for cell in columns[0]) < height
    spellings = [find_spelling(column) for column in columns]
    named = layout.tags[0] if layout.header and layout.tags[0] < width else width - 1
    is_parted = layout.separator is not None and (has_gaps or bool(layout.sentence))
    is_running = is_parted or "." in columns[word]
    for n in range(width):
        if spellings[n].style == "bare":
            is_open = n == named and (expected or is_running)
            is_open = is_open and not any(tag_share(c) >= 0.5 for c in columns)
            spellings[n] = _bare_spelling(columns[word], columns[n]) if is_open else Spelling()
    standard = [[*map(s.standard, c)] for s, c in zip(spellings, columns, strict=True)]
    tags = _tag_columns(standard, word, named)
    if expected and not tags and width == 2 and layout.separator == "\t":
        tags = (1 - word,)
    if not tags or (not layout.header and any(map(_holds_prose, columns))):
        return None
    roles = [split_tag(cell)[0] for index in tags for cell in standard[index] if cell != OUTSIDE]
    bare = roles.count("") > len(roles) / 2 or not roles
    plain = expected or layout.header or layout.separator == "\t" or numbered
    if not plain and height < _FEW_LINES and _may_be_prose(standard, tags[-1]):
        return None
    spelling = spellings[max(tags, key=lambda n: len(set(columns[n])))]
    if bare and spelling.style == "prefix":
        spelling = replace(spelling, style="bare")
    return replace(
        layout, width=width, word=word, tags=tags, bare=bare, numbered=numbered, spelling=spelling
    )


def _word_column(columns: Sequence[Sequence[str]], runs: dict[int, int]) -> int:
    """The first column that holds neither numbers nor tags."""
    if len(columns[0]) > 2 and _tag_share(columns[0]) > 0.9 > _tag_share(columns[-1]):
        others = [n for n, column in enumerate(columns) if _tag_share(column) < 0.9]
        return next((n for n in others if not _is_numbers(columns[n])), others[0])
    words = (
        n for n, column in enumerate(columns[:-2]) if n not in runs and not _is_numbers(column)
    )
    return next(words, len(columns) - 2)


def _is_numbers(column: Sequence[str]) -> bool:
    return sum(cell[:1].isdigit() for cell in column) >= 0.8 * len(column)


def _count_runs(column: Sequence[str]) -> int:
    """How many sentences a column names, if it is one that does: the same id, row after row."""
    filled = [cell for cell in column if cell]
    count = sum(1 for _ in groupby(filled))
    has_digits = sum(any(map(str.isdigit, cell)) for cell in filled) >= 0.8 * len(filled)
    return count if has_digits and 2 * count <= len(column) else 0


def _bare_spelling(words: Sequence[str], tags: Sequence[str]) -> Spelling:
    """Without an O, "no entity" is a label such as OTHER, or the commonest if stops have it."""
    spelling = find_spelling(tags)
    if sum(" " in word for word in words) > len(words) / 10:
        return Spelling()
    commonest, count = Counter(tags).most_common(1)[0]
    stops = {tag for word, tag in zip(words, tags, strict=True) if word in (".", ",", "。")}
    if spelling.outside == OUTSIDE and stops == {commonest} and 2 * count > len(tags) > count:
        return Spelling(commonest, "bare")
    return spelling if len(set(tags)) > 1 else Spelling()


def _may_be_prose(columns: Sequence[Sequence[str]], tags: int) -> bool:
    """A few short lines may happen to end in "O" or "B-movie"."""
    return _tag_share(columns[tags]) < 0.75 or (len(columns) > 2 and len(columns[0]) < 2)


def _tag_share(column: Sequence[str]) -> float:
    return sum(bool(split_tag(cell)[0]) for cell in column) / len(column)


def _tag_columns(columns: Sequence[Sequence[str]], word: int, last: int) -> tuple[int, ...]:
    shares = {index: _tag_share(column) for index, column in enumerate(columns) if index != word}
    tags = [index for index, share in shares.items() if share >= 0.5]
    tags = [index for index in tags if index > word or OUTSIDE in columns[index]] or tags
    if not tags:
        return (last,) if shares.get(last, 0) >= 0.2 and OUTSIDE in columns[last] else ()
    return tuple([index for index in tags if not _holds_chunks(columns[index])] or tags[-1:])


def _holds_chunks(column: Sequence[str]) -> bool:
    """CoNLL-2003 has a column of phrase chunks that looks like one of entities."""
    labels = {split_tag(cell)[1] for cell in column} - {""}
    return len(labels & _CHUNK_LABELS) > len(labels) / 2


def _holds_prose(column: Sequence[str]) -> bool:
    return sum(cell.count(" ") > 2 for cell in column) > len(column) / 2
