"""Finds a table's header and its text column. CSV and XLSX share this."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Any

from cilner.errors import InputError
from cilner.formats.marktables import is_dump, numbered_groups, read_dump, with_groups
from cilner.formats.names import TEXT_NAMES, label_rank, plain_name, suggests
from cilner.formats.options import AS_PLAIN_TEXT, TO_BE_NAMED, Note, OnNote, ReadOptions, option
from cilner.formats.record import Record, excerpt
from cilner.formats.records import read_records
from cilner.formats.spans.entries import holds_prose, likeliest_prose
from cilner.formats.spans.items import as_data, integer
from cilner.formats.tagging import tag_share
from cilner.messages import Message

Row = tuple[str, Sequence[str]]
"""A row's place and its cells."""

SAMPLE_ROWS = 200
_TITLE_ROWS = 20


@dataclass(frozen=True, slots=True)
class Table:
    names: Sequence[str]
    first_row: int
    text: int
    named: bool = False
    """Whether the text column was known by its name."""
    listed: bool = False
    """Whether its cells are lists of words."""


def find_header(rows: Sequence[Sequence[str]], asked: str | None) -> int | None:
    """Which of these rows names the columns. A title or notes may stand above it."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) * 3 // 4] if filled else 0
    wanted = {plain_name(asked)} if asked and not asked.isdecimal() else set(TEXT_NAMES)
    top = range(min(len(rows), _TITLE_ROWS))
    for index in top:
        if (
            filled[index] > usual / 2 or list(map(plain_name, rows[index])) == ["text"]
        ) and wanted & set(map(plain_name, rows[index])):
            return index
    first = next((index for index in top if filled[index] >= max(usual - 1, min(usual, 2))), None)
    return first if first is not None and _are_names(rows[first]) else None


def _are_names(cells: Sequence[str]) -> bool:
    names = [cell.strip() for cell in cells if cell.strip()]
    spaces = 2 if len(names) > 1 else 0
    return bool(names) and all(
        len(name) < 40 and name.count(" ") <= spaces and not re.search(r"^[\d\W]+$|[.!。]$", name)
        for name in names
    )


def find_table(rows: Sequence[Sequence[str]], name: str, asked: str | None) -> Table:
    header = find_header(rows, asked)
    first_row = 0 if header is None else header + 1
    width = max(map(len, rows))
    given = [] if header is None else [cell.strip() for cell in rows[header]]
    names = [*given] if given else [""] * width
    for index, column in enumerate(names):
        if not column or column in names[:index]:
            names[index] = f"column {index + 1}"
    plain = [plain_name(column) for column in given]
    columns = {
        n: [row[n] if n < len(row) else "" for row in rows[first_row:]] for n in range(len(names))
    }
    for wanted in [plain_name(asked)] if asked else TEXT_NAMES:
        if plain.count(wanted) == 1:
            index = plain.index(wanted)
            index = index if asked or is_dump(names) else _around(index, names, columns)
            return Table(names, first_row, index, True, _lists_words(columns[index]))
    if asked and asked.isdecimal() and len(asked) < 9 and 0 < int(asked) <= len(names):
        return Table(names, first_row, int(asked) - 1, False, _lists_words(columns[int(asked) - 1]))
    wordy = likeliest_prose(columns)
    listed = [n for n in columns if _lists_words(columns[n]) and not suggests(names[n], "grammar")]
    if not asked and listed and not set(wordy) - set(listed) and len(names) > 1:
        return Table(names, first_row, listed[0], bool(given), True)
    if not asked and (len(wordy) == 1 or len(names) == 1):
        return Table(names, first_row, wordy[0] if wordy else 0)
    cause = f"no one column is called {excerpt(asked)}" if asked else "the text column is unclear"
    choose = option(
        f"Choose among {excerpt(names, 300)}, by name or number,", text_column=TO_BE_NAMED
    )
    raise InputError(Message(f"{name}: {cause}. ", choose, ", or ", AS_PLAIN_TEXT, "."))


def _around(index: int, names: Sequence[str], columns: dict[int, list[str]]) -> int:
    """Beside offsets or a type, a column called "text" may only quote words from the real one."""
    cells = columns[index]
    has_offsets = sum(any(integer(cell) is not None for cell in c) for c in columns.values()) > 1
    is_typed = any(label_rank(name) is not None for name in names) and not holds_prose(cells)
    for other, texts in columns.items():
        if has_offsets or (is_typed and plain_name(names[other]) in (*TEXT_NAMES, "context")):
            pairs = [(cell, text) for cell, text in zip(cells, texts, strict=True) if cell]
            inside = sum(cell in text and 2 * len(cell) < len(text) for cell, text in pairs)
            is_data = any(text.startswith(("[", "{")) for text in texts)
            if inside > 0.7 * len(pairs) and not is_data:
                return other
    return index


def _lists_words(cells: Sequence[str]) -> bool:
    """Whether each cell is a list of words, as a data frame saves one."""
    lists = [as_data(cell) for cell in cells[:20] if cell.strip()]
    if not lists or not all(isinstance(words, list) for words in lists):
        return False
    words = [word for each in lists for word in each]
    return all(isinstance(word, str) for word in words) and tag_share(words) < 0.2 < len(words)


def read_rows(
    rows: Iterable[Row], name: str, options: ReadOptions, on_note: OnNote
) -> Iterator[Record]:
    rows = (row for row in rows if "".join(row[1]).strip())
    top = list(islice(rows, SAMPLE_ROWS))
    if not top:
        return iter(())
    table = find_table([cells for _, cells in top], name, options.text_column)
    header = top[table.first_row - 1][1] if table.first_row else None
    for place, cells in top[: max(table.first_row - table.named, 0)]:
        role = "the header" if cells is header else "a title"
        on_note(Note(place, "skipped", f"{excerpt(' '.join(cells).strip())} is taken for {role}"))
    named: Iterator[tuple[str, dict[str, Any]]] = (
        (place, _named(cells, table, place))
        for place, cells in chain(top[table.first_row :], rows)
        if cells != header or len(cells) == 1  # files joined end to end repeat their header
    )
    column = table.names[table.text]
    if is_dump(table.names):
        return read_dump(named, options, on_note)
    if groups := numbered_groups(table.names):
        named = ((place, with_groups(row, groups)) for place, row in named)
    if options.texts_only and {"start", "end", "label"} <= set(map(plain_name, table.names)):
        runs = groupby(named, lambda row: (row[1][column], row[1].get("id")))
        named = (next(run) for _, run in runs)
    return read_records(named, name, options, on_note, column)


def _named(cells: Sequence[str], table: Table, place: str) -> dict[str, Any]:
    width = len(table.names)
    if len(cells) != width:
        if "".join(cells[width:]).strip():
            raise InputError(
                f"{place}: the row has {len(cells)} cells, and the header {width}. "
                "Name every column, and put quotes around a text that holds the separator."
            )
        cells = [*cells, *[""] * width]
    row = dict(zip(table.names, cells, strict=False))
    if table.listed:
        row[table.names[table.text]] = as_data(cells[table.text])
    return row
