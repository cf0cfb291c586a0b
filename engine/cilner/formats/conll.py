"""One word a line with its tags in columns: CoNLL, Universal NER, GermEval."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from typing import IO

from cilner.errors import InputError
from cilner.formats import limits
from cilner.formats.columns import COMMENT, DOCUMENT_START, Layout, find_layout
from cilner.formats.names import plain_name, suggests
from cilner.formats.options import AS_PLAIN_TEXT, Note, OnNote, ReadOptions, option
from cilner.formats.record import Placed, Record, excerpt
from cilner.formats.source import Source
from cilner.formats.tokens import aligned, join_words, joined, tagged
from cilner.messages import Message
from cilner.text.tags import OUTSIDE, Scheme, split_tag, tags_to_spans

_NO_TAG = {"_", "-"}
_PUNCTUATION = frozenset(".,;:()-")
_FEATURE = re.compile(r"(?:^|\|)(?:(?:NER?|ner|name)=|(?:\w+=)?(?=[BILEUS]-))([^|]+)")
_BOUNDARY = re.compile(r"</?(?:s|p|doc|text)(?: [^\t<>]*)?>\s*|\|?(?: ?:?-{3,}:? ?\|?){2,}\s*")
_NEXT_TAG = re.compile(r"\|(?=[BILEUS]-)")
_SPACED = Layout()


@dataclass(slots=True)
class _Sentence:
    line: int = 0
    rows: list[list[str]] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)


def read_conll(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    layout = find_layout(source.sample) or find_layout(source.sample, expected=True) or Layout()
    if layout.title and "".join(source.sample.split("\n")[: layout.title]).strip():
        on_note(Note(source.place(1), "skipped", "it is taken for a title"))
    if layout.guessed_header:
        on_note(Note(source.place(layout.header), "skipped", "it is taken for the header"))
    if layout.spelling.outside not in (OUTSIDE, "0", "_", "-", "o") and not options.texts_only:
        message = f'the tag {excerpt(layout.spelling.outside)} is taken for "no entity"'
        on_note(Note(source.name, "assumed", message))
    if not options.texts_only:
        layout = _with_chosen_tags(layout, source, options, on_note)
    for sentence in _Parser(source, layout, options).sentences():
        place = source.place(sentence.line)
        words = [row[layout.word] for row in sentence.rows]
        if "" in words:
            sentence.rows, words = _with_spaces(sentence.rows, layout)
            if not words:
                continue
        spans = [
            span
            for column in (() if options.texts_only else layout.tags)
            for tags in _layers([row[column] for row in sentence.rows])
            for span in tags_to_spans(tags)
        ]
        if "text" in sentence.comments:
            document = aligned(sentence.comments["text"], words, spans, place, on_note)
        else:
            document = joined(words, spans)
        if "sent_id" in sentence.comments:
            document = replace(document, id=sentence.comments["sent_id"].strip())
        yield Record(document, place, explicit=True)


def _is_boundary(line: str) -> bool:
    return line.startswith(DOCUMENT_START) or _BOUNDARY.fullmatch(line) is not None


def _with_chosen_tags(
    layout: Layout, source: Source, options: ReadOptions, on_note: OnNote
) -> Layout:
    """Several columns of tags are nested marks, unless the user or the header says otherwise."""
    header = layout.cells(source.sample.split("\n")[layout.header - 1]) if layout.header else []
    names = [*header, *map(str, range(len(header) + 1, layout.width + 1))]
    asked = options.span_columns or ((options.label_column,) if options.label_column else ())
    if asked:
        known = {str(n + 1): n for n in range(layout.width)}
        known |= {plain_name(name): n for n, name in enumerate(names[: layout.width])}
        if unknown := [name for name in asked if plain_name(name) not in known]:
            raise InputError(
                f"{source.name}: there is no column {excerpt(unknown[0])} among "
                f"{excerpt(names, 200)}. Check the name."
            )
        tags = tuple(known[plain_name(name)] for name in asked)
        return replace(layout, tags=tags, bare=layout.bare or not {*tags} <= {*layout.tags})
    own = tuple(n for n in layout.tags if not suggests(names[n], "guesses")) or layout.tags
    for n in sorted({*layout.tags} - {*own}):
        message = f"the column {excerpt(names[n])} seems to hold a model's guesses"
        on_note(Note(source.name, "skipped", message))
    if len(own) > 1 and (header or options.explain):
        cause = f"the columns {excerpt([names[n] for n in own])} all give marks. If they do not, "
        advice = option("name those that do", span_columns=[names[own[0]]])
        on_note(Note(source.name, "assumed", Message(cause, advice)))
    return replace(layout, tags=own)


def _with_spaces(rows: list[list[str]], layout: Layout) -> tuple[list[list[str]], list[str]]:
    """Rows without a word are the text's spaces, if each other row is one character."""
    if {len(row[layout.word]) for row in rows} == {0, 1}:
        return rows, [row[layout.word] or " " for row in rows]
    rows = [
        row
        for row in rows
        if row[layout.word] or any(row[n : n + 1] != [OUTSIDE] for n in layout.tags)
    ]
    return rows, [row[layout.word] for row in rows]


def _layers(tags: list[str]) -> Iterable[Sequence[str]]:
    """A word inside several entities may have all their tags in one cell, as B-ORG|B-LOC."""
    if "|" not in "".join(tags):
        return [tags]
    return zip_longest(*map(_NEXT_TAG.split, tags), fillvalue=OUTSIDE)


class _Parser:
    def __init__(self, source: Source, layout: Layout, options: ReadOptions) -> None:
        self.source, self.layout, self.options = source, layout, options
        self.sentence = _Sentence()
        self.comments: dict[str, str] = {}  # for the next sentence
        self.ids: dict[int, str] = {}
        self._tags: dict[str, str] = {}

    def sentences(self) -> Iterator[_Sentence]:
        layout = self.layout
        separator, blank = layout.separator or " ", f" \t\r\n\x1a{layout.separator or ''}"
        # In a file of two columns, a line's end that was once found sound needs no second look.
        sound: dict[str, str] = {}
        for number, line in islice(self.source.lines(), layout.header or layout.title, None):
            word, _, rest = line.partition(separator)
            if rest in sound and self.sentence.rows and (word.isalnum() or word in _PUNCTUATION):
                self.sentence.rows.append([word, sound[rest]])
            elif not line.strip(blank) or _is_boundary(line):
                yield from () if layout.sentence else self._end_sentence()
            elif not self._is_comment(line) and (cells := self._row(line, number)):
                if self._starts_sentence(cells):
                    yield from self._end_sentence()
                if not self.sentence.rows:
                    self.sentence, self.comments = _Sentence(number, [], self.comments), {}
                self.sentence.rows.append(cells)
                if cells == [word, rest.strip()] and layout.word == 0:
                    sound[rest] = cells[1]
            if len(self.sentence.rows) > limits.SENTENCE_WORDS:
                raise limits.too_many_words(self.source.place(self.sentence.line))
        yield from self._end_sentence()

    def _end_sentence(self) -> Iterator[_Sentence]:
        if self.sentence.rows:
            yield self.sentence
            self.sentence = _Sentence()

    def _starts_sentence(self, cells: list[str]) -> bool:
        """Tables drop blank lines, and number their sentences or their words instead."""
        if not self.layout.sentence:
            rows = self.sentence.rows
            return self.layout.numbered and cells[0] == "1" and bool(rows) and rows[-1][0] > "1"
        given = {n: cells[n] for n in self.layout.sentence if n < len(cells) and cells[n]}
        previous, self.ids = self.ids, self.ids | given
        return self.ids != previous

    def _is_comment(self, line: str) -> bool:
        """A line that starts with # is a word, not a comment, if it has tags like any other."""
        layout = self.layout
        if not line.startswith(("#", '"#')):
            return False
        cells = self._cells(line)
        whole = cells[0] if line[0] == '"' else line.rstrip("\r\n")
        if match := COMMENT.match(whole):
            if match["key"]:
                self.comments[match["key"]] = match["value"].rstrip("\t")
            return True
        if layout.numbered or len(cells) != layout.width:
            return cells[0].startswith("#")
        if layout.bare and (layout.separator == "\t" or self.sentence.rows):
            return False
        tags = (layout.spelling.standard(cells[column]) for column in layout.tags)
        return cells[0][0] == "#" and not all(split_tag(tag)[0] for tag in tags)

    def _cells(self, line: str) -> list[str]:
        layout = self.layout
        cells = layout.completed(layout.cells(line))
        # A line typed in by hand may have spaces where the others have tabs.
        spaced = _SPACED.cells(line) if len(cells) < layout.width and line[0] != '"' else cells
        return spaced if len(spaced) == layout.width else cells

    def _row(self, line: str, number: int) -> list[str] | None:
        """The cells of a line, with sound tags. None if it only sums up the next ones."""
        layout, cells = self.layout, self._cells(line)
        if layout.numbered and re.fullmatch(r"\d+[-.]\d+", cells[0]):
            return None  # a treebank's contraction, whose parts follow
        if len(cells) == layout.width - 1 and line[0] in " \t" and split_tag(cells[-1])[0]:
            cells.insert(0, "")  # the word is a space
        if layout.width == 2 < len(cells) and layout.separator != "\t" and layout.word == 0:
            cells = [(layout.separator or " ").join(cells[:-1]), cells[-1]]
        if self.options.texts_only and len(cells) > layout.word:
            return [cell.strip() for cell in cells]
        if not max(layout.word, *layout.tags) < len(cells) <= layout.width + 2 * layout.numbered:
            cause = (
                f"{self.source.place(number)}: {excerpt(line.strip())} does not have the "
                f"{layout.width} columns of the other lines. Correct the line, or "
            )
            raise InputError(Message(cause, AS_PLAIN_TEXT, "."))
        for column in layout.tags:
            cells[column] = self._tag(cells[column], number)
        if not cells[layout.word].strip():
            cells[layout.word] = ""
        return cells

    def _tag(self, cell: str, number: int) -> str:
        if self.layout.treebank:
            cell = match[1] if (match := _FEATURE.search(cell)) else OUTSIDE
        if cell in _NO_TAG:
            return OUTSIDE
        if cell in self._tags:
            return self._tags[cell]
        tag = self.layout.spelling.named(cell, self.options, self.source.place(number))
        if split_tag(tag)[0] or (tag and (self.layout.bare or cell.isdecimal())):
            return self._tags.setdefault(cell, tag)
        raise InputError(
            f"{self.source.place(number)}: {excerpt(cell)} is not a tag. "
            "Write O, or a label with a prefix such as B-PER."
        )


def write_conll(documents: Placed, file: IO[bytes], on_note: OnNote, scheme: Scheme) -> None:
    for place, document in documents:
        words, tags = tagged(document, scheme, place, on_note)
        if not words:
            on_note(Note(place, "skipped", "it has no words"))
            continue
        lines = [f"{word}\t{tag}" for word, tag in zip(words, tags, strict=True)]
        text = re.sub("[\r\n\t]", " ", document.text)
        if text != document.text:
            on_note(Note(place, "repaired", "its line breaks and tabs are written as spaces"))
        if text != join_words(words)[0]:
            lines.insert(0, f"# text = {text}")
        file.write(("\n".join(lines) + "\n\n").encode())
