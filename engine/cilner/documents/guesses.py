"""What models said about documents. It is stored apart from marks, and never learnt as one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from cilner.data import Span
from cilner.documents.database import Database


@dataclass(frozen=True, slots=True)
class Guess:
    document_id: int
    span: Span
    version: int | None
    """None for a guess that came in a file."""


class Guesses:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, *, document_id: int | None = None, version: int | None = None) -> list[Guess]:
        """The guesses on a document, or by a version, or all of them: the least certain first."""
        given = {"document_id = ?": document_id, "version = ?": version}
        conditions = {clause: value for clause, value in given.items() if value is not None}
        rows = self._database.rows(
            f"""select document_id, start, end, name, score, version from guesses
            join types on id = type_id where {" and ".join(["not retired", *conditions])}
            order by score, document_id, start""",
            list(conditions.values()),
        )
        return [Guess(row[0], Span(*row[1:5]), row[5]) for row in rows]

    def save(
        self, version: int, spans: Mapping[int, Iterable[Span]], type_ids: Mapping[str, int]
    ) -> None:
        """Replaces a version's guesses on these documents. One that is gone is passed over."""
        with self._database.writing() as db:
            for document_id, guessed in spans.items():
                place = [document_id, version]
                db.execute("delete from guesses where document_id = ? and version = ?", place)
                db.conn.executemany(
                    """insert into guesses select id, null, ?, ?, ?, ?, ?
                    from documents where id = ?""",
                    [
                        (version, s.start, s.end, type_ids[s.label], s.score, document_id)
                        for s in guessed
                    ],
                )
