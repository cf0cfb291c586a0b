"""The project's rules."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import get_args

import regex

from cilner.documents.database import Database
from cilner.documents.types import Types
from cilner.errors import InputError
from cilner.rules.matching import Action, Rule, RuleSet, fold, split_phrase

LONGEST_PHRASE = 200
# For up to this many rules, a search for one word of each passes over most texts quickly.
_FEW_RULES = 50
_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cs}]")


class Rules:
    """Iterating gives the rules in force, oldest first.

    A retired type's rules rest with it. A merged type's "always" rules pass to the type that took
    it in. Its "never" rules do not, as the phrase may well be of the other type.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._types = Types(database)
        self._compiled: tuple[object, RuleSet] | None = None

    def __iter__(self) -> Iterator[Rule]:
        with self._database.reading():
            owners = self._owners()
            rows = self._database.rows(
                """select type_id, action, phrase, match_case, key from rules
                join types on types.id = type_id where not retired or action = 'always'
                order by retired desc, rules.id"""
            )
        # After a merge, the type's own rule for a phrase takes the place of an inherited one.
        yield from {
            (owners[type_id], key, match_case): Rule(
                action, owners[type_id], phrase, match_case > 0
            )
            for type_id, action, phrase, match_case, key in rows
            if type_id in owners
        }.values()

    def __len__(self) -> int:
        return len(self.compile())

    @property
    def revision(self) -> int:
        """Rises whenever a rule comes or goes."""
        return int(self._database.get("rules_revision", 0))

    def compile(self) -> RuleSet:
        """The rules in force, ready to match. It is the same object until they change."""
        with self._database.reading():
            types = self._database.rows("select id, name, retired, merged_into from types")
            state = self.revision, types
            if not self._compiled or self._compiled[0] != state:
                self._compiled = state, RuleSet(iter(self))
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
            if new:
                self._note_change(new)
        return len(new)

    def find(self, label: str, phrase: str | None = None) -> list[Rule]:
        """A type's rules, or those for one phrase in any case."""
        name = self._types[label].name
        own = [rule for rule in self if rule.label == name]
        return [r for r in own if phrase is None or split_phrase(r.phrase) == split_phrase(phrase)]

    def remove(self, *rules: Rule) -> int:
        """Deletes these rules, and returns how many of them the project had."""
        with self._database.writing() as db:
            find_type, owners = cache(self._types.__getitem__), self._owners()
            before = len(self)
            db.conn.executemany(
                "delete from rules where type_id = ? and key = ? and match_case = ? and action = ?",
                [
                    (type_id, rule.key, rule.match_case, rule.action)
                    for rule in rules
                    for type_id, owner in owners.items()
                    if owner == find_type(rule.label).name
                ],
            )
            self._note_change(rules)
            return before - len(self)

    def documents_matching(self, rules: RuleSet) -> list[int]:
        """The ids of the documents that hold a phrase of these rules."""
        few = rules.rules if len(rules) <= _FEW_RULES else ()
        needles = {max(split_phrase(rule.phrase), key=len, default="") for rule in few}
        with self._database.reading() as db:
            return [
                document_id
                for document_id, text in db.execute("select id, text from documents order by id")
                if (not few or any(map(fold(text).__contains__, needles))) and any(rules.find(text))
            ]

    def _owners(self) -> dict[int, str]:
        """By type id, the active type that its rules now belong to."""
        heirs = {known.id: self._types.resolve(known.name) for known in self._types}
        return {type_id: heir.name for type_id, heir in heirs.items() if heir and not heir.retired}

    def _note_change(self, rules: Sequence[Rule]) -> None:
        """Has the documents that these rules touch listed anew."""
        with self._database.writing() as db:
            self._database.set("rules_revision", self.revision + 1)
            # Matching many rules against every text would keep other writers waiting.
            if len(rules) > _FEW_RULES:
                db.execute("delete from listed")
            elif self._database.column("select 1 from listed limit 1"):
                outdated = [[id_] for id_ in self.documents_matching(RuleSet(rules))]
                db.conn.executemany("delete from listed where document_id = ?", outdated)


def check_phrase(phrase: str) -> None:
    if len(phrase) > LONGEST_PHRASE:
        raise InputError(
            f"The phrase that begins {phrase[:30]!r} has {len(phrase):,} characters, and a rule "
            f"takes up to {LONGEST_PHRASE}. Give one name or term."
        )
    if unprintable := _UNPRINTABLE.search(phrase):
        raise InputError(f"{phrase!r} holds the control character {unprintable[0]!r}. Take it out.")
    if not split_phrase(phrase):
        raise InputError(f"{phrase!r} cannot be a rule's phrase. Give one or more visible words.")
