"""Changing what types mean after text has been marked with them. No standing mark is lost."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cilner.documents.changelog import CHECKED_RANGES, ChangeLog
from cilner.documents.database import Database, now
from cilner.documents.merging import Merge
from cilner.documents.types import EntityType, Types
from cilner.documents.undoing import TypeChange, TypeChanges, Verb, read_settings
from cilner.errors import InputError

Range = tuple[int, int]

_MARKED_RANGES = "select entry_id, start, end from marks where type_id = ? and kind = 'entity'"


class Reshaping:
    """Each change is all or nothing, notes the text that needs another look, and can be undone."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._types = Types(database)
        self._changes = TypeChanges(database)

    def redefine(self, name: str, description: str | None = None) -> EntityType:
        """Withdraws a type's checks and keeps its marks. It is learnt afresh once checked again."""
        with self._database.writing():
            redefined = self._types[name]
            with self._change("redefine", [redefined]) as log:
                self._types.edit(name, description=description)
                for ranges in (CHECKED_RANGES, _MARKED_RANGES):
                    log.send_back(redefined.id, ranges, [redefined.id])
                log.withdraw_checks(redefined.id, CHECKED_RANGES, [redefined.id])
                return self._types.learn_afresh(name)

    def merge(self, name: str, into: str, *, synonym: bool = False) -> EntityType:
        """Gives one type's marks to another, and retires it.

        The merged type counts as checked only where both were. If one name is a `synonym` of the
        other, it counts as checked where either was.
        """
        with self._database.writing() as db:
            source, target = self._types[name], self._types[into]
            if source == target or target.retired:
                problem = "itself" if source == target else f"{target.name}, which is retired"
                raise InputError(f"{source.name} cannot be merged into {problem}. Name another.")
            if source.merged_into:
                raise InputError(
                    f"{source.name} has been merged into {source.merged_into}. Undo that first."
                )
            with self._change("merge", [source, target]) as log:
                entries = Merge(log, source, target, synonym).apply()
                db.table("type_changes").update(
                    log.id, {"synonym": synonym, "entry_ids": json.dumps(entries)}
                )
                self._inherit(source, target)
                self._types.retire(source.name)
                db.table("types").update(source.id, {"merged_into": target.id})
                return self._types.learn_afresh(target.name)

    def split(self, name: str, kinds: Sequence[str]) -> list[EntityType]:
        """Adds types that are kinds of this one. Its marks stand, and come back to be sorted."""
        if not kinds:
            raise InputError(f"Name at least one new type to split {name} into.")
        with self._database.writing():
            broad = self._types[name]
            added = [self._types.add(kind, parent=broad.name) for kind in kinds]
            with self._change("split", [broad, *added]) as log:
                for kind in added:
                    log.send_back(kind.id, _MARKED_RANGES, [broad.id])
            return added

    def history(self) -> list[TypeChange]:
        """The merges, splits and redefinitions that stand, oldest first."""
        return self._changes.standing()

    def last(self, name: str | None = None) -> TypeChange | None:
        """The newest change, or the newest that involves the named type."""
        wanted = name and self._types[name].name
        return next((c for c in self.history()[::-1] if not wanted or wanted in c.types), None)

    def undo(self, name: str | None = None) -> TypeChange:
        """Takes back what `last` gives. Marks and checks that were made since stay."""
        with self._database.writing():
            if not (change := self.last(name)):
                of = f" of {self._types[name].name}" if name else ""
                raise InputError(f"There is no merge, split or redefinition{of} to undo.")
            self._changes.undo(change)
            return change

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

    @contextmanager
    def _change(self, verb: Verb, types: Sequence[EntityType]) -> Iterator[ChangeLog]:
        """Records a change, with the types' settings as they were and as the block left them."""
        with self._database.writing() as db:
            table, before = db.table("type_changes"), read_settings(self._database)
            revision = self._database.next_revision()
            row = {
                "verb": verb,
                "type_ids": json.dumps([entity_type.id for entity_type in types]),
                "revision": revision,
                "made_at": now(),
            }
            change_id = int(table.insert(row).last_rowid or 0)
            yield ChangeLog(self._database, change_id, revision)
            after = read_settings(self._database)
            changed = [[*key, old, after[key]] for key, old in before.items() if old != after[key]]
            table.update(change_id, {"settings": json.dumps(changed)})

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
