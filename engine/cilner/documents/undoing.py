"""The record of merges, splits and redefinitions, and taking one back."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from cilner.documents.changelog import ChangeLog
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.merging import AT_PLACE, Merge
from cilner.documents.sources import EDITOR, delete_entries, drop_unused_types
from cilner.documents.types import EntityType, Types
from cilner.errors import InputError

Verb = Literal["merge", "split", "redefine"]

_SETTINGS = ("description", "terms", "hotkey", "parent_id", "retired", "merged_into", "redefined")


@dataclass(frozen=True, slots=True)
class TypeChange:
    id: int
    verb: Verb
    types: tuple[str, ...]
    """For a merge, the type that went and the one that stayed. For a split, the broad one first."""
    made_at: str
    revision: int
    marks_since: int
    """How many marks have been made under the changed meaning."""

    @property
    def title(self) -> str:
        first, *others = self.types
        if self.verb == "redefine":
            return f"the redefinition of {first}"
        return f"the {self.verb} of {first} into {', '.join(others)}"


class TypeChanges:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._types = Types(database)

    def standing(self) -> list[TypeChange]:
        with self._database.reading():
            names = {entity_type.id: entity_type.name for entity_type in self._types}
            changes = []
            for change_id, verb, listed, made_at, revision in self._database.rows(
                """select id, verb, type_ids, made_at, revision from type_changes
                where undone is null order by id"""
            ):
                types = tuple(names[type_id] for type_id in json.loads(listed))
                marks = Documents(self._database).count_marks(after=revision, of=types[1:] or types)
                changes.append(
                    TypeChange(change_id, verb, types, made_at, revision, sum(marks.values()))
                )
        return changes

    def merges(self) -> list[Merge]:
        """Those whose source is still merged away, oldest first."""
        types = {entity_type.id: entity_type for entity_type in self._types}
        rows = self._database.rows(
            """select max(type_changes.id), revision, types.id, merged_into, synonym
            from type_changes join types on types.id = json_extract(type_ids, '$[0]')
            where verb = 'merge' and undone is null and merged_into is not null
            group by types.id order by 1"""
        )
        return [
            Merge(ChangeLog(self._database, change_id, at), types[gone], types[kept], bool(synonym))
            for change_id, at, gone, kept, synonym in rows
        ]

    def undone_since(self, revision: int) -> set[int]:
        """The ids of the types that, at a revision, had a meaning which has since been undone."""
        return set(
            self._database.column(
                """select value from type_changes, json_each(type_ids)
                where verb != 'split' and revision <= :at and :at < undone""",
                {"at": revision},
            )
        )

    def undo(self, change: TypeChange) -> None:
        with self._database.writing() as db:
            for later in self.standing()[::-1]:
                if later.id > change.id and set(later.types) & set(change.types):
                    raise InputError(
                        f"{later.title[0].upper()}{later.title[1:]} came after {change.title}. "
                        "Undo that first."
                    )
            row = db.table("type_changes").get(change.id)
            log = ChangeLog(self._database, change.id, change.revision)
            log.revert()
            made = "id in (select value from json_each(?))"
            delete_entries(self._database, EDITOR, made, [row["entry_ids"]], learnt_revision=0)
            self._restore_settings(json.loads(row["settings"]))
            db.table("type_changes").update(change.id, {"undone": self._database.next_revision()})
            # That withdrawal was noted under the changed meaning, so no update would act on it.
            for name in change.types if row["lost_entries"] else ():
                self._types.learn_afresh(name)
            if change.verb == "split":
                broad, *kinds = (self._types[name] for name in change.types)
                self._fold_kinds(broad, kinds, log)
            db.execute("delete from listed")

    def _restore_settings(self, changed: Sequence[tuple[int, str, Any, Any]]) -> None:
        """What has been set by hand since is left as it is."""
        today, names = read_settings(self._database), {t.id: t.name for t in self._types}
        for type_id, column, old, new in changed:
            if type_id not in names or today[type_id, column] != new:
                continue
            # The hotkey may have been taken since, and the parent may have become a kind.
            with suppress(InputError):
                if column == "hotkey":
                    self._types.edit(names[type_id], hotkey=old)
                elif column == "parent_id":
                    self._types.edit(names[type_id], parent=names.get(old, ""))
                else:
                    self._database.rows(
                        f"update types set {column} = ? where id = ?", [old, type_id]
                    )

    def _fold_kinds(self, broad: EntityType, kinds: Sequence[EntityType], log: ChangeLog) -> None:
        """What was sorted into a kind is marked as the broad type again, and the kinds go."""
        documents, is_changed = Documents(self._database), False
        ids = {kind.name: kind.id for kind in kinds}
        marked = sorted({i for kind in kinds for i in documents.find(marked=kind.name)})
        for stored in documents.read(marked):
            spans = stored.merged().spans
            kept = {(span.start, span.end) for span in spans if span.label == broad.name}
            for span in spans:
                if span.label in ids and (span.start, span.end) not in kept:
                    place = [stored.id, span.start, span.end]
                    log.delete_marks(AT_PLACE, [*place, f"[{broad.id}]", '["rejected"]'])
                    log.copy_marks(
                        broad.id, AT_PLACE, [*place, f"[{ids[span.label]}]", '["entity"]']
                    )
                    is_changed = True
        if is_changed:
            self._types.learn_afresh(broad.name)
        if not broad.merged_into:
            self._types.restore(broad.name)
        for kind in kinds:
            self._types.retire(kind.name)
            drop_unused_types(self._database, "id = ?", [kind.id])


def read_settings(database: Database) -> dict[tuple[int, str], Any]:
    """What a change may alter of each type, by the type's id and the column."""
    rows = database.rows(f"select id, {', '.join(_SETTINGS)} from types")
    return {
        (row[0], name): value
        for row in rows
        for name, value in zip(_SETTINGS, row[1:], strict=True)
    }
