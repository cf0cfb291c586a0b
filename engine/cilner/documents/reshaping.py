"""Changing what types mean after text has been marked with them. No standing mark is lost."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence

from cilner.data import Check, Document, Span
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.editor import Editor
from cilner.documents.types import EntityType, Types, type_set_id
from cilner.errors import InputError

Range = tuple[int, int]

_CHECKS_OF_TYPE = """checks join entries on entries.id = entry_id where type_set_id in
    (select type_sets.id from type_sets, json_each(type_ids) where value = ?)"""


class Reshaping:
    """Each change is all or nothing, and notes the text that needs another look."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._types = Types(database)
        self._documents = Documents(database)

    def redefine(self, name: str, description: str | None = None) -> EntityType:
        """Withdraws a type's checks and keeps its marks. The next update learns it afresh."""
        with self._database.writing():
            redefined = self._types.edit(name, description=description)
            self._send_back_checked(redefined, redefined)
            self._send_back_marked(redefined, redefined)
            self._change_checks(lambda ids: ids - {redefined.id})
            return self._learn_afresh(redefined)

    def merge(self, name: str, into: str) -> EntityType:
        """Gives one type's marks to another, and retires it.

        The merged type counts as checked only where both were.
        """
        with self._database.writing() as db:
            source, target = self._types[name], self._types[into]
            if source == target or target.retired:
                problem = "itself" if source == target else f"{target.name}, which is retired"
                raise InputError(f"{source.name} cannot be merged into {problem}. Name another.")
            checked_apart = self._checked_apart(source, target)
            self._settle_rejections(source, target)
            for entity_type in (source, target):
                self._send_back_checked(entity_type, target)
            both = {source.id, target.id}
            self._change_checks(lambda ids: ids - ({source.id} if both <= ids else both))
            db.execute(
                "update or replace marks set type_id = ? where type_id = ?", [target.id, source.id]
            )
            for document_id, ranges in checked_apart.items():
                # A check in the editor is no vote against the marks under it, as a file's would be.
                checks = [Check(*ends, frozenset([target.name])) for ends in ranges]
                Editor(self._database).record(document_id, checks=checks)
            self._inherit(source, target)
            self._types.retire(source.name)
            return self._learn_afresh(target)

    def split(self, name: str, kinds: Sequence[str]) -> list[EntityType]:
        """Adds types that are kinds of this one. Its marks stand, and come back to be sorted."""
        if not kinds:
            raise InputError(f"Name at least one new type to split {name} into.")
        with self._database.writing():
            broad = self._types[name]
            added = [self._types.add(kind, parent=broad.name) for kind in kinds]
            for kind in added:
                self._send_back_marked(broad, kind)
            return added

    def sent_back(self, names: Sequence[str]) -> dict[int, list[Range]]:
        """By document, the ranges that a change sent back for these types, checked since or not."""
        rows = self._database.rows(
            """select distinct document_id, start, end from sent_back
            where type_id in (select value from json_each(?)) order by 1, 2""",
            [json.dumps([self._types[name].id for name in names])],
        )
        ranges = defaultdict(list)
        for document_id, start, end in rows:
            ranges[document_id].append((start, end))
        return dict(ranges)

    def _send_back_checked(self, checked: EntityType, wanted: EntityType) -> None:
        self._database.rows(
            f"""insert or ignore into sent_back
            select document_id, ?, start, end from {_CHECKS_OF_TYPE}""",
            [wanted.id, checked.id],
        )

    def _send_back_marked(self, marked: EntityType, wanted: EntityType) -> None:
        self._database.rows(
            """insert or ignore into sent_back select document_id, ?, start, end from marks
            join entries on id = entry_id where type_id = ? and kind = 'entity'""",
            [wanted.id, marked.id],
        )

    def _change_checks(self, change: Callable[[set[int]], set[int]]) -> None:
        with self._database.writing() as db:
            # Small sets first, so that a check which has moved to one is not changed again.
            sets = "select id, type_ids from type_sets order by json_array_length(type_ids)"
            for set_id, listed in self._database.rows(sets):
                before = set(json.loads(listed))
                if not (after := change(before)):
                    db.execute("delete from checks where type_set_id = ?", [set_id])
                elif after != before:
                    db.execute(
                        "update or replace checks set type_set_id = ? where type_set_id = ?",
                        [type_set_id(self._database, after), set_id],
                    )

    def _checked_apart(self, one: EntityType, other: EntityType) -> dict[int, list[Range]]:
        """Where both types were checked, but not by one and the same check."""
        names = {one.name, other.name}
        shared = set(self._documents.find(checked_for=one.name))
        shared &= set(self._documents.find(checked_for=other.name))
        found = {}
        for stored in self._documents.read(sorted(shared)):
            checks = [check for entry in stored.entries for check in entry.said.checks or ()]
            apart = Document(stored.text, checks=tuple(c for c in checks if not names <= c.labels))
            overlaps = [
                (max(start, other_start), min(end, other_end))
                for start, end in apart.checked_ranges(one.name)
                for other_start, other_end in apart.checked_ranges(other.name)
                if start < other_end and other_start < end
            ]
            if overlaps:
                found[stored.id] = overlaps
        return found

    def _settle_rejections(self, one: EntityType, other: EntityType) -> None:
        """Drops the rejections that say nothing about the two types together."""
        places = defaultdict(set)
        for document_id, start, end in self._database.rows(
            """select document_id, start, end from marks join entries on id = entry_id
            where type_id in (?, ?) and kind = 'rejected'""",
            [one.id, other.id],
        ):
            places[document_id].add((start, end))
        for stored in self._documents.read(places):
            document = stored.merged()
            for start, end in places[stored.id]:
                spans = {t.id: Span(start, end, t.name) for t in (one, other)}
                standing = [i for i, span in spans.items() if span in document.spans]
                if standing:
                    void = [i for i in spans if standing != [i]]
                    self._delete_marks(stored.id, start, end, void, ["rejected"])
                elif not all(
                    span in document.rejected or document.is_checked(span)
                    for span in spans.values()
                ):
                    # The marks that these rejections took away must not come back.
                    self._delete_marks(stored.id, start, end, [*spans], ["rejected", "entity"])

    def _delete_marks(
        self, document_id: int, start: int, end: int, type_ids: list[int], kinds: list[str]
    ) -> None:
        self._database.rows(
            """delete from marks where entry_id in (select id from entries where document_id = ?)
            and start = ? and end = ? and type_id in (select value from json_each(?))
            and kind in (select value from json_each(?))""",
            [document_id, start, end, json.dumps(type_ids), json.dumps(kinds)],
        )

    def _inherit(self, source: EntityType, target: EntityType) -> None:
        self._types.edit(target.name, terms=list(dict.fromkeys([*target.terms, *source.terms])))
        parents = {t.name: t.parent for t in self._types}
        above = target.parent
        while above not in (None, source.name):
            above = parents[str(above)]
        if above:
            self._types.edit(target.name, parent=source.parent or "")
        for child in list(self._types):
            if child.parent == source.name:
                self._types.edit(child.name, parent=target.name)

    def _learn_afresh(self, entity_type: EntityType) -> EntityType:
        with self._database.writing() as db:
            db.execute(
                "delete from guesses where type_id = ? and version is not null", [entity_type.id]
            )
            db.table("types").update(entity_type.id, {"redefined": self._database.next_revision()})
        return self._types[entity_type.name]
