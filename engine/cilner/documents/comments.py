"""Flags and comments that people leave on passages. No update reads them."""

from collections.abc import Iterator
from dataclasses import dataclass

from cilner.documents.database import Database


@dataclass(frozen=True, slots=True)
class Comment:
    document_id: int
    start: int
    end: int
    text: str = ""
    flagged: bool = False


class Comments:
    """A passage has at most one. Iterating gives them in the order of the text."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __iter__(self) -> Iterator[Comment]:
        rows = self._database.rows("select * from comments order by document_id, start, end")
        for document_id, start, end, text, flagged in rows:
            yield Comment(document_id, start, end, text, bool(flagged))

    def save(self, comment: Comment) -> None:
        """One with neither text nor flag clears its passage. A removed document takes none."""
        place = comment.document_id, comment.start, comment.end
        with self._database.writing() as db:
            db.execute("delete from comments where (document_id, start, end) = (?, ?, ?)", place)
            if comment.text or comment.flagged:
                db.execute(
                    "insert into comments select id, ?, ?, ?, ? from documents where id = ?",
                    [comment.start, comment.end, comment.text, comment.flagged, place[0]],
                )
