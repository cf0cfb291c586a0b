"""The project's rules."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import get_args

import regex

from cilner.documents.database import Database
from cilner.documents.types import Types
from cilner.errors import InputError
from cilner.rules.matching import Action, Rule, RuleSet, fold, split_phrase

LONGEST_PHRASE = 200
# With more rules than this, listing every document anew is quicker than looking for each phrase.
_FEW_RULES = 50
_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cs}]")


class Rules:
    """Iterating gives the rules in force, oldest first. Those of a retired type rest with it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._types = Types(database)
        self._compiled: tuple[object, RuleSet] | None = None

    def __iter__(self) -> Iterator[Rule]:
        for action, label, phrase, match_case in self._database.rows(
            """select action, name, phrase, match_case from rules
            join types on types.id = type_id where not retired order by rules.id"""
        ):
            yield Rule(action, label, phrase, bool(match_case))

    def __len__(self) -> int:
        counted = "select count(*) from rules join types on types.id = type_id where not retired"
        return int(self._database.column(counted)[0])

    def compile(self) -> RuleSet:
        """The rules in force, ready to match. It is the same object until they change."""
        with self._database.reading():
            types = self._database.rows("select id, name, retired, redefined from types")
            state = self._database.get("rules_revision"), types
            if not self._compiled or self._compiled[0] != state:
                self._compiled = state, RuleSet(self)
        return self._compiled[1]

    def validate(self, rules: Iterable[Rule]) -> list[Rule]:
        """The rules as they would be saved, with their types' own names."""
        find_type = cache(self._types.__getitem__)
        valid = []
        for rule in rules:
            entity_type, phrase = find_type(rule.label), " ".join(rule.phrase.split())
            if rule.action not in get_args(Action):
                raise InputError(f"'{rule.action}' is no kind of rule. Use always or never.")
            if entity_type.retired:
                raise InputError(f"{entity_type.name} is retired. Restore it before giving a rule.")
            check_phrase(phrase)
            valid.append(replace(rule, label=entity_type.name, phrase=phrase))
        return valid

    def add(self, *rules: Rule) -> int:
        """Saves all the rules or none, and returns how many are new.

        A rule takes the place of an earlier one for the same type, phrase and choice of case.
        """
        with self._database.writing() as db:
            valid = self.validate(rules)
            latest = {(rule.label, rule.key, rule.match_case): rule for rule in valid}
            known = {(rule.label, rule.key, rule.match_case): rule.action for rule in self}
            new = [rule for key, rule in latest.items() if known.get(key) != rule.action]
            type_ids = {entity_type.name: entity_type.id for entity_type in self._types}
            db.conn.executemany(
                "insert or replace into rules values (null, ?, ?, ?, ?, ?)",
                [(type_ids[r.label], r.action, r.phrase, r.match_case, r.key) for r in new],
            )
            self._note_change(new)
        return len(new)

    def find(self, label: str, phrase: str | None = None) -> list[Rule]:
        """A type's rules, or those for one phrase in any case."""
        name = self._types[label].name
        own = [rule for rule in self if rule.label == name]
        return own if phrase is None else [r for r in own if fold(r.phrase) == fold(phrase)]

    def remove(self, *rules: Rule) -> int:
        """Deletes these rules, and returns how many of them the project had."""
        with self._database.writing() as db:
            find_type = cache(self._types.__getitem__)
            removed = db.conn.executemany(
                "delete from rules where type_id = ? and key = ? and match_case = ? and action = ?",
                [(find_type(r.label).id, r.key, r.match_case, r.action) for r in rules],
            ).rowcount
            self._note_change(list(rules) if removed > 0 else [])
        return max(removed, 0)

    def documents_touched(self, rules: list[Rule]) -> list[int]:
        """The ids of the documents that may hold a phrase of these rules. No other one does."""
        if len(rules) > _FEW_RULES:
            return self._database.column("select id from documents order by id")
        phrases = {fold(rule.phrase) for rule in rules}
        with self._database.reading() as db:
            texts = db.execute("select id, text from documents order by id")
            return [id_ for id_, text in texts if any(map(fold(text).__contains__, phrases))]

    def _note_change(self, rules: list[Rule]) -> None:
        if not rules:
            return
        with self._database.writing() as db:
            self._database.set("rules_revision", self._database.get("rules_revision", 0) + 1)
            if self._database.column("select 1 from listed limit 1"):
                outdated = [[document_id] for document_id in self.documents_touched(rules)]
                db.conn.executemany("delete from listed where document_id = ?", outdated)


def check_phrase(phrase: str) -> None:
    if len(phrase) > LONGEST_PHRASE:
        raise InputError(
            f"The phrase that begins {phrase[:30]!r} has {len(phrase):,} characters, and a rule "
            f"takes up to {LONGEST_PHRASE}. Give one name or term."
        )
    if not split_phrase(phrase) or _UNPRINTABLE.search(phrase):
        raise InputError(f"{phrase!r} cannot be a rule's phrase. Give one or more visible words.")
