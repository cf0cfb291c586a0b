"""The passages that were drawn, and the chance that every passage had. No text is kept here."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cilner.documents.database import Database
from cilner.documents.holdout import hold_out_passages, release_passages
from cilner.documents.types import Types

Place = tuple[int, int]
"""A passage's document id and start."""

_CHANCE = np.dtype([("document_id", "<i8"), ("start", "<i8"), ("chance", "<f8")])
_SCOPE = "audit/scope"


@dataclass(frozen=True, slots=True)
class AuditPassage:
    """A range of a document, in which every mention of `types` is to be marked."""

    document_id: int
    start: int
    end: int
    types: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        names = ("document_id", "start", "end")
        return {**{name: getattr(self, name) for name in names}, "types": list(self.types)}


@dataclass(frozen=True, slots=True)
class Scope:
    """The corpus at the last draw."""

    last_id: int
    documents: int
    cut: int
    """Only documents whose hash is under this are read: all of them, unless the corpus is large."""


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def scope(self) -> Scope | None:
        fields = self._database.get(_SCOPE)
        return Scope(*fields) if fields else None

    def passages(self) -> list[AuditPassage]:
        """All that were drawn, in that order, with those of their types that are not retired."""
        types: dict[tuple[int, int, int], list[str]] = {}
        for document_id, start, end, name in self._database.rows(
            """select document_id, start, end, name from audit_passages a
            join types on types.id = type_id where not retired order by a.id"""
        ):
            types.setdefault((document_id, start, end), []).append(name)
        return [AuditPassage(*place, tuple(names)) for place, names in types.items()]

    def chances(self, label: str) -> dict[Place, float]:
        """Each passage's chance of having been drawn for a type. One that had none is missing."""
        saved = self._database.column(
            "select chances from audit_chances where type_id = ?", [self._type_id(label)]
        )
        rows = np.frombuffer(saved[0], _CHANCE).tolist() if saved else ()
        return {(document_id, start): chance for document_id, start, chance in rows}

    def save(
        self,
        scope: Scope,
        drawn: Collection[AuditPassage],
        chances: Mapping[str, Mapping[Place, float]],
    ) -> None:
        """Records a draw, and holds its passages out."""
        with self._database.writing() as db:
            self._database.set(_SCOPE, [scope.last_id, scope.documents, scope.cut])
            for label, by_place in chances.items():
                rows = np.array([(*place, chance) for place, chance in by_place.items()], _CHANCE)
                db.execute(
                    "insert or replace into audit_chances values (?, ?)",
                    [self._type_id(label), rows.tobytes()],
                )
            type_ids = {label: self._type_id(label) for label in chances}
            db.conn.executemany(
                """insert or ignore into audit_passages (document_id, start, end, type_id)
                select id, ?, ?, ? from documents where id = ?""",
                [
                    (p.start, p.end, type_ids[name], p.document_id)
                    for p in drawn
                    for name in p.types
                ],
            )
            hold_out_passages(self._database, _ranges(drawn))

    def clear(self) -> None:
        """Ends the audit, and lets training read its passages."""
        with self._database.writing() as db:
            held = self._database.rows("select document_id, start, end from held_out_passages")
            release_passages(self._database, held)
            db.execute("delete from audit_passages")
            db.execute("delete from audit_chances")
            self._database.set(_SCOPE, None)

    def _type_id(self, label: str) -> int:
        return Types(self._database)[label].id


def _ranges(passages: Iterable[AuditPassage]) -> list[tuple[int, int, int]]:
    return [(passage.document_id, passage.start, passage.end) for passage in passages]
