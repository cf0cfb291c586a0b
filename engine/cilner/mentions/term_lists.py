"""Reading rules from a list of terms, or from the patterns of spaCy's EntityRuler."""

from collections.abc import Iterator
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from cilner.errors import InputError
from cilner.formats.jsonstream import json_records, looks_like_json
from cilner.formats.options import Note, OnNote, ignore_note
from cilner.formats.record import excerpt
from cilner.formats.source import Source, open_source
from cilner.messages import Message, Remedy
from cilner.rules.matching import Action, Rule
from cilner.rules.store import check_phrase

MOST_RULES = 1_000_000
MOST_PHRASES_A_PATTERN = 1000
_TABLES = (".csv", ".tsv", ".xlsx")
_MATCHES_CASE = {"ORTH": True, "TEXT": True, "LOWER": False}

Term = tuple[str, str, str | None, bool | None]
"""Its place in the file, its phrase, and its type and choice of case where the file says."""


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

    spaCy's patterns say themselves whether case matters. One that is no plain phrase gets a note.
    """
    rules = []
    with path.open("rb") as file, open_source(file, str(path), encoding) as source:
        if source.suffix in _TABLES:
            raise InputError(f"{path}: this is a table. Save its terms as text, one a line.")
        if looks_like_json(source.sample):
            terms = _pattern_terms(source, on_note)
        else:
            terms = ((source.place(n), line, None, None) for n, line in source.lines())
        for place, phrase, own_label, own_case in terms:
            if not (phrase := " ".join(phrase.split())):
                continue
            try:
                check_phrase(phrase)
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
            if not (name := label or own_label):
                remedy = Remedy("Name one", "rules import", {"type": "NAME"})
                raise InputError(Message(f"{place}: {excerpt(phrase)} has no type. ", remedy, "."))
            rules.append(Rule(action, name, phrase, match_case if own_case is None else own_case))
            if len(rules) > MOST_RULES:
                raise InputError(f"{path}: it has over {MOST_RULES:,} terms. Give a shorter list.")
    if not rules:
        raise InputError(
            f"{path}: no term was found. Give one term a line, or spaCy's patterns as JSON Lines."
        )
    return rules


def _pattern_terms(source: Source, on_note: OnNote) -> Iterator[Term]:
    for place, record in json_records(source):
        if isinstance(record, str):
            yield place, record, None, None
            continue
        pattern = record.get("pattern") if isinstance(record, dict) else None
        if not isinstance(pattern, str | list):
            raise InputError(
                f'{place}: it is no spaCy pattern. Write {{"label": "DRUG", "pattern": "aspirin"}}.'
            )
        label = record["label"] if isinstance(record.get("label"), str) else None
        if isinstance(pattern, str):
            yield place, pattern, label, True
            continue
        tokens = [_token_choices(token) for token in pattern]
        if not tokens or not 0 < prod(len(words) for words, _ in tokens) <= MOST_PHRASES_A_PATTERN:
            reason = "a rule is a phrase, so each token must be one ORTH, TEXT or LOWER"
            on_note(Note(place, "skipped", reason))
            continue
        # A rule has one choice of case, so a pattern that mixes the two ignores it.
        match_case = all(exact for words, exact in tokens if _has_case("".join(words)))
        for words in product(*(words for words, _ in tokens)):
            yield place, " ".join(words), label, match_case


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
