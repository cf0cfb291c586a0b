"""Changing stored marks and checks in place, with a log from which that can be undone."""

import json
from collections.abc import Sequence
from typing import Any

from cilner.documents.database import Database
from cilner.documents.types import type_set_id

CHECKED_RANGES = """select entry_id, start, end from checks where type_set_id in
    (select type_sets.id from type_sets, json_each(type_ids) where value = ?)"""
"""The ranges that were checked for one type, each with its entry."""

_MARK = "entry_id, start, end, type_id, kind"


class ChangeLog:
    """The writes of one merge, split or redefinition. Use it inside a transaction.

    A `ranges` is a query for entry_id, start and end, and a `where` is a condition on marks.
    """

    def __init__(self, database: Database, change_id: int, revision: int) -> None:
        self.database, self.id, self.revision = database, change_id, revision

    def withdraw_checks(self, type_id: int, ranges: str, values: Sequence[Any]) -> None:
        self._log_checks(type_id, ranges, values, added=False)
        set_checked(self.database, type_id, ranges, values, checked=False)

    def add_checks(self, type_id: int, ranges: str, values: Sequence[Any]) -> None:
        self._log_checks(
            type_id, f"{ranges} except {CHECKED_RANGES}", [*values, type_id], added=True
        )
        set_checked(self.database, type_id, ranges, values, checked=True)

    def delete_marks(self, where: str, values: Sequence[Any]) -> None:
        self.database.rows(
            f"""insert or ignore into changed_marks
            select {_MARK}, ?, false from marks where {where}""",
            [self.id, *values],
        )
        self.database.rows(f"delete from marks where {where}", values)

    def copy_marks(self, type_id: int, where: str, values: Sequence[Any]) -> None:
        """Gives these marks a twin of another type."""
        twins = f"select entry_id, start, end, ?, kind from marks where {where}"
        self.database.rows(
            f"""insert or ignore into changed_marks select *, ?, true
            from ({twins} except select {_MARK} from marks where type_id = ?)""",
            [self.id, type_id, *values, type_id],
        )
        self.database.rows(f"insert or ignore into marks {twins}", [type_id, *values])

    def send_back(self, type_id: int, ranges: str, values: Sequence[Any]) -> None:
        self.database.rows(
            f"""insert or ignore into sent_back
            select document_id, ?, start, end, ? from ({ranges}) join entries on id = entry_id""",
            [type_id, self.id, *values],
        )

    def revert(self) -> None:
        """Entries that have been withdrawn since stay withdrawn."""
        rows = self.database.rows
        marks = f"select {_MARK} from changed_marks where change_id = ? and added = ?"
        rows(f"delete from marks where ({_MARK}) in ({marks})", [self.id, True])
        rows(f"insert or ignore into marks {marks}", [self.id, False])
        ranges = """select entry_id, start, end from changed_checks
            where change_id = ? and type_id = ? and added = ?"""
        for type_id, added in rows(
            "select distinct type_id, added from changed_checks where change_id = ?", [self.id]
        ):
            values = [self.id, type_id, added]
            set_checked(self.database, type_id, ranges, values, checked=not added)
        for table in ("changed_marks", "changed_checks", "sent_back"):
            rows(f"delete from {table} where change_id = ?", [self.id])

    def _log_checks(self, type_id: int, ranges: str, values: Sequence[Any], *, added: bool) -> None:
        self.database.rows(
            f"insert or ignore into changed_checks select *, ?, ?, ? from ({ranges})",
            [type_id, self.id, added, *values],
        )


def set_checked(
    database: Database, type_id: int, ranges: str, values: Sequence[Any], *, checked: bool
) -> int:
    """Adds a type to the checks of these ranges, or takes it out. Returns how many changed."""
    with database.writing() as db:
        db.execute(
            f"""create temp table chosen as
            select * from ({ranges}) {"except" if checked else "intersect"} {CHECKED_RANGES}""",
            [*values, type_id],
        )
        is_chosen = "(entry_id, start, end) in chosen"
        for set_id, listed in database.rows(
            f"""select id, type_ids from type_sets
            where id in (select type_set_id from checks where {is_chosen})"""
        ):
            before = set(json.loads(listed))
            if not (after := before | {type_id} if checked else before - {type_id}):
                db.execute(f"delete from checks where type_set_id = ? and {is_chosen}", [set_id])
            elif after != before:
                db.execute(
                    f"""update or replace checks set type_set_id = ?
                    where type_set_id = ? and {is_chosen}""",
                    [type_set_id(database, after), set_id],
                )
        if checked:
            db.execute(
                """insert into checks select *, ?
                from (select * from chosen except select entry_id, start, end from checks)""",
                [type_set_id(database, [type_id])],
            )
        (count,) = database.column("select count(*) from chosen")
        db.execute(
            """delete from listed where document_id in
            (select document_id from entries where id in (select entry_id from chosen))"""
        )
        db.execute("drop table chosen")
    return int(count)
