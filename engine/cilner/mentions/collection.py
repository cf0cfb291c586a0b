"""Counting, finding and correcting the mentions in the project's documents."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from cilner.documents.database import Database
from cilner.documents.editor import Editor
from cilner.documents.types import Types
from cilner.errors import InputError
from cilner.mentions.listing import LONGEST_META_VALUE, Listing, meta_columns
from cilner.mentions.predictions import Predictions
from cilner.mentions.results import Correction, Form, Mention, Query, Record
from cilner.progress import OnProgress, ignore_progress
from cilner.rules.matching import fold
from cilner.rules.store import Rules

EVERYTHING = Query()
_VALUE_OF_META = "left join meta_values v on v.entry_id = m.entry_id and v.key = :column"


class Mentions:
    """Its questions are answered from a stored list, which `update` brings up to date."""

    def __init__(self, database: Database, predictions: Predictions) -> None:
        self._database = database
        self._predictions = predictions
        self._types = Types(database)
        self.listing = Listing(database, predictions, Rules(database))

    def update(
        self, *, device: str | None = None, on_progress: OnProgress = ignore_progress
    ) -> None:
        """Runs the accepted version over the documents that it has not read, and lists them.

        With no accepted version, only people's marks and rules' matches are listed.
        """
        if self.listing.unread():
            self._predictions.run(device=device, on_progress=on_progress)
        self.listing.refresh(on_progress)

    def count(self) -> dict[str, int]:
        """How many mentions each type has."""
        counted = "(select count(*) from mentions where type_id = types.id)"
        return dict(
            self._database.rows(f"select name, {counted} from types where not retired order by id")
        )

    def forms(self, query: Query = EVERYTHING) -> list[Form]:
        """Type by type, the commonest first."""
        where, values = self._condition(query)
        # SQLite takes `text` from the row that has the group's highest count.
        rows = self._database.rows(
            f"""select name, form, text, total, marked, scores / (total - marked) from (
                select type_id, form, text, max(n), sum(n) total, sum(marked) marked,
                    sum(scores) scores
                from (
                    select type_id, form, text, count(*) n, sum(source = 'person') marked,
                        sum(score) scores
                    from mentions m where {where} group by type_id, form, text
                ) group by type_id, form
            ) cross join types on id = type_id order by type_id, total desc, form""",
            values,
        )
        return list(map(Form._make, rows))

    def find(self, query: Query = EVERYTHING) -> Iterator[Mention]:
        """In import order, one at a time."""
        where, values = self._condition(query)
        with self._database.reading() as db:
            yield from map(
                Mention._make,
                db.execute(
                    f"""select document_id, entry_id, start, end, name, text, source, score
                    from mentions m cross join types on id = type_id
                    where {where} order by entry_id, start, end desc, type_id""",
                    values,
                ),
            )

    def split(self, query: Query, column: str) -> dict[str, int]:
        """How many mentions have each value in a column of `meta`, the commonest first."""
        where, values = self._condition(query)
        return dict(
            self._database.rows(
                f"""select ifnull(value, ''), count(*) from mentions m {_VALUE_OF_META}
                where {where} group by 1 order by 2 desc, 1""",
                {**values, "column": column},
            )
        )

    def tally(self, query: Query, column: str | None) -> Iterator[tuple[Any, ...]]:
        """A row for each form, or for each form and value of a column of `meta`.

        It holds the type, the form's key and the value, then the counts of mentions, documents
        and marks, and the mean score.
        """
        where, values = self._condition(query)
        with self._database.reading() as db:
            yield from db.execute(
                f"""select name, form, nullif(value, ''), count(*), count(distinct m.entry_id),
                    sum(source = 'person'), round(avg(score), 4)
                from mentions m cross join types on id = type_id {_VALUE_OF_META}
                where {where} group by type_id, form, 3 order by type_id, 4 desc, form, 3""",
                {**values, "column": column},
            )

    def record(self, entry_id: int) -> Record:
        """The text, id and meta behind a mention. They are empty if the document has gone."""
        for text, passthrough in self._database.rows(
            """select text, passthrough from entries e join documents d on d.id = document_id
            where e.id = ?""",
            [entry_id],
        ):
            id_, meta = json.loads(passthrough) if passthrough else (None, None)
            return Record(text, id_, meta_columns(meta))
        return Record("", None, {})

    def columns(self) -> list[str]:
        """The keys of the documents' `meta`, in the order in which they came."""
        firsts = self._database.column("select min(entry_id) from meta_values group by key")
        records = map(self.record, sorted(set(firsts)))
        return list(dict.fromkeys(k for record in records for k in record.meta))

    def values(self, column: str, limit: int) -> list[str]:
        """The commonest values in a column of `meta`."""
        return self._database.column(
            """select value from meta_values where key = ? and value != ''
            group by value order by count(*) desc, value limit ?""",
            [column, limit],
        )

    def require_column(self, column: str) -> None:
        """It asks the documents themselves, so it can be called before they are listed."""
        known: dict[str, Any] = {}
        with self._database.reading() as db:
            for (passthrough,) in db.execute("select ifnull(passthrough, '[0, {}]') from entries"):
                known |= meta_columns(json.loads(passthrough)[1])
                if column in known:
                    return
        remedy = f"Use one of: {', '.join(known)}." if known else "They came with no meta."
        raise InputError(f"The documents have no column '{column}'. {remedy}")

    def correct(self, corrections: Iterable[Correction]) -> list[int]:
        """Saves all of these or none. `Editor.undo` takes the ids that it returns."""
        editor = Editor(self._database)
        with self._database.writing():
            return [
                editor.record(each.document_id, marks=each.marks, rejected=each.rejected)
                for each in corrections
            ]

    def _condition(self, query: Query) -> tuple[str, dict[str, Any]]:
        key, value = query.meta or (None, "")
        values = {
            "type": query.label and self._types[query.label].id,
            "form": query.form,
            "search": fold(query.search) or None,
            "key": key,
        }
        clauses = {
            "type": "type_id = :type",
            "form": "form = :form",
            "search": "instr(form, :search)",
            # The plus keeps SQLite on the primary key, which has the forms in order.
            "key": """+m.entry_id in
                (select entry_id from meta_values where key = :key and value = :value)""",
        }
        wanted = [clause for name, clause in clauses.items() if values[name] is not None]
        return " and ".join(wanted) or "true", {**values, "value": value[:LONGEST_META_VALUE]}
