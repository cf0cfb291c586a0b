"""Reading rules from a list of terms, or from the patterns of spaCy's EntityRuler."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, get_args

from cilner.errors import InputError
from cilner.formats.jsonstream import json_records
from cilner.formats.names import plain_name
from cilner.formats.options import Note, OnNote, ReadOptions, ignore_note
from cilner.formats.reading import open_file, read_cells
from cilner.formats.recognise import recognise
from cilner.formats.record import excerpt
from cilner.formats.source import Source
from cilner.messages import Message, Remedy
from cilner.rules.matching import Action, Rule
from cilner.rules.store import check_phrase
from cilner.text.plural import plural

MOST_RULES = 1_000_000
MOST_PHRASES_A_PATTERN = 1000
_TITLE_ROWS = 20
_TERM_HEADINGS = ("term", "terms", "phrase", "phrases", "pattern", "text", "name", "word", "words")
_MATCHES_CASE = {"ORTH": True, "TEXT": True, "LOWER": False}
# A comment, or the fence round a list that was copied from Markdown. "#pot" is a term.
_REMARK = re.compile(r"# |```")
_BULLET = re.compile(r"\s*(?:[-*•–]|\d+[.)])\s+")


class Term(NamedTuple):
    """What a file leaves unsaid is None."""

    place: str
    phrase: str
    label: str | None = None
    match_case: bool | None = None
    action: Any = None


def read_rules(
    path: Path,
    label: str | None = None,
    *,
    action: Action = "always",
    match_case: bool = False,
    encoding: str | None = None,
    on_note: OnNote = ignore_note,
) -> list[Rule]:
    """A rule for each term or pattern. `label` is their type, in place of any that the file gives.

    `action` and `match_case` hold where the file does not say.
    """
    options, rules, first_place = ReadOptions(encoding=encoding), list[Rule](), ""
    with open_file(path, options) as source:
        for term in _terms(source, options, label, on_note):
            if term.phrase.strip():
                first_place = first_place or term.place
                rules.append(_as_rule(term, Rule(action, label or "", "", match_case)))
            if len(rules) > MOST_RULES:
                raise InputError(f"{path}: it has over {MOST_RULES:,} terms. Give a shorter list.")
    if not rules:
        raise InputError(
            f"{path}: no term was found. Give one term a line, or spaCy's patterns as JSON Lines."
        )
    # A title or a cover sheet that was taken for terms shows here.
    first = f"the list has {plural(len(rules), 'term')}, and begins {excerpt(rules[0].phrase)}"
    on_note(Note(first_place, "assumed", first))
    return rules


def _as_rule(term: Term, asked: Rule) -> Rule:
    phrase, action = " ".join(term.phrase.split()), term.action or asked.action
    try:
        check_phrase(phrase)
    except InputError as error:
        raise InputError(f"{term.place}: {error}") from None
    if not (label := asked.label or term.label):
        remedy = Remedy("Name one", "rules import", {"type": "NAME"})
        raise InputError(Message(f"{term.place}: {excerpt(phrase)} has no type. ", remedy, "."))
    if action not in get_args(Action):
        raise InputError(f"{term.place}: {excerpt(action)} is no action. Write always or never.")
    match_case = asked.match_case if term.match_case is None else term.match_case
    return Rule(action, label, phrase, match_case)


def _terms(
    source: Source, options: ReadOptions, label: str | None, on_note: OnNote
) -> Iterator[Term]:
    kind = recognise(source, options)
    if kind in ("docx", "pdf", "parquet", "docbin"):
        raise InputError(f"{source.name}: terms are not read from {kind}. Save them as plain text.")
    if kind == "jsonl":
        return _json_terms(source, on_note)
    is_named_so = source.suffix in (".csv", ".tsv")
    if kind in ("xlsx", "csv") or is_named_so or re.search(r"\w\t+\w", source.sample):
        return _table_terms(source, options, label, on_note)
    return _line_terms(source, on_note)


def _line_terms(source: Source, on_note: OnNote) -> Iterator[Term]:
    has_warned = False
    for number, line in source.lines():
        place = source.place(number)
        if _skip_remark(place, [line], on_note):
            continue
        if not has_warned and re.search(r"[,;] \S|;\w", line):
            has_warned = True
            advice = "is taken for one phrase. If it is several, give each a line"
            on_note(Note(place, "warning", f"{excerpt(line.strip())} {advice}"))
        yield Term(place, line[bullet.end() :] if (bullet := _BULLET.match(line)) else line)


def _table_terms(
    source: Source, options: ReadOptions, label: str | None, on_note: OnNote
) -> Iterator[Term]:
    """One column needs no header. Among several, the header must say which has the terms."""
    rows = (
        (place, cells)
        for place, cells in read_cells(source, options)
        if _filled(cells) and not _skip_remark(place, cells, on_note)
    )
    if not (top := list(islice(rows, _TITLE_ROWS))):
        return
    # A title above the header fills fewer cells.
    at = next((at for at, (_, cells) in enumerate(top) if len(_filled(cells)) > 1), 0)
    names = [plain_name(cell) for cell in top[at][1]]
    headings = (*_TERM_HEADINGS, *([plain_name(label), f"{plain_name(label)}s"] if label else []))
    if not (heading := next((name for name in headings if name in names), None)):
        for place, cells in chain(top, rows):
            if len(filled := _filled(cells)) > 1:
                raise InputError(
                    f"{place}: the row has several cells, and it is unclear which is the term. "
                    "Call its column 'term' in a first row, or put a term with a comma in quotes."
                )
            yield Term(place, filled[0])
        return
    for place, cells in top[: at + 1]:
        on_note(Note(place, "skipped", f"{excerpt(' '.join(_filled(cells)))} is a heading"))
    for place, cells in chain(top[at + 1 :], rows):
        if _filled(cells[len(names) :]):
            raise InputError(
                f"{place}: the row has more cells than the header. Put a term that holds the "
                "separator in quotes."
            )
        if cells != top[at][1]:  # files joined end to end repeat their header
            said = dict(zip(names, map(str.strip, cells), strict=False))
            action = plain_name(said.get("action", ""))
            own = said.get("type") or said.get("label")
            yield Term(place, said.get(heading, ""), own, action=action)


def _skip_remark(place: str, cells: Iterable[str], on_note: OnNote) -> bool:
    filled = _filled(cells)
    if is_remark := len(filled) == 1 and bool(_REMARK.match(filled[0])):
        on_note(Note(place, "skipped", "it is a comment"))
    return is_remark


def _filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _records(source: Source) -> Iterator[tuple[str, Any]]:
    try:
        yield from json_records(source)
    except InputError as error:
        if not error.message.remedies:
            raise
        # The reader's remedy is an option of `cilner import`, which rules do not have.
        raise InputError(f"{error.message.parts[0]}Correct the line.") from None


def _json_terms(source: Source, on_note: OnNote) -> Iterator[Term]:
    for place, record in _records(source):
        said = record if isinstance(record, dict) else {}
        label = said["label"] if isinstance(said.get("label"), str) else None
        match record:
            case str():
                yield Term(place, record)
            case {"phrase": str(phrase), "match_case": bool(match_case)}:
                yield Term(place, phrase, label, match_case, said.get("action"))
            case {"pattern": str(phrase)}:
                yield Term(place, phrase, label, match_case=True)
            case {"pattern": list(tokens)}:
                yield from _token_terms(place, tokens, label, on_note)
            case _:
                example = '{"label": "DRUG", "pattern": "aspirin"}'
                raise InputError(f"{place}: it is no spaCy pattern. Write {example}.")


def _token_terms(
    place: str, pattern: list[Any], label: str | None, on_note: OnNote
) -> Iterator[Term]:
    tokens = [_token_choices(token) for token in pattern]
    if not tokens or not 0 < prod(len(words) for words, _ in tokens) <= MOST_PHRASES_A_PATTERN:
        reason = "a rule is a phrase, so each token must be one ORTH, TEXT or LOWER"
        on_note(Note(place, "skipped", reason))
        return
    # A rule has one choice of case, so a pattern that mixes the two ignores it.
    match_case = all(exact for words, exact in tokens if _has_case("".join(words)))
    for words in product(*(words for words, _ in tokens)):
        yield Term(place, " ".join(words), label, match_case)


def _token_choices(token: Any) -> tuple[list[str], bool]:
    """The words that a token of a pattern stands for, and whether their case matters."""
    if isinstance(token, dict) and len(token) == 1:
        ((attribute, value),) = token.items()
        words = value["IN"] if isinstance(value, dict) and [*value] == ["IN"] else [value]
        is_plain = isinstance(words, list) and all(isinstance(word, str) for word in words)
        if is_plain and attribute.upper() in _MATCHES_CASE:
            return words, _MATCHES_CASE[attribute.upper()]
    return [], False


def _has_case(text: str) -> bool:
    return text.lower() != text.upper()
