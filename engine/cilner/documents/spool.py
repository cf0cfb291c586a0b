"""Reads an import to its end, onto disk, before any of it is stored.

So bad input is met before the project is locked, memory stays bounded, and the types that a
file holds are known by the time that its first document is written.
"""

import hashlib
import json
import marshal
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, NamedTuple

from cilner.data import Document
from cilner.errors import InputError
from cilner.formats.reading import Reading
from cilner.formats.visits import Visit
from cilner.progress import Stage
from cilner.text.words import LONGEST_MARK, split_words

CHUNK_DOCUMENTS = 500


class Record(NamedTuple):
    """A document in the plain values that marshal can write."""

    text: str
    marks: list[tuple[int, int, str, str]]
    checks: list[tuple[int, int, tuple[str, ...]]] | None
    guesses: list[tuple[int, int, str, float]]
    ref: str | None
    author: str | None
    time: str | None
    passthrough: str | None
    is_blank: bool = False
    """Whether it has no marks, in a format that shows an unopened text the same way."""


class Spool:
    """One source's documents, and counts of what they hold."""

    def __init__(self, file: IO[bytes], documents: Iterable[Document], stage: Stage) -> None:
        self.visits = documents.visits if isinstance(documents, Reading) else None
        self._file = file
        self._start = file.tell()
        self._sizes: list[int] = []
        self.count = 0
        self.marked: Counter[str] = Counter()
        """People's marks, by type."""
        self.labels: dict[str, None] = {}
        """Every type named in any way, in the order met."""
        self.checked: set[str] = set()
        self.silent = 0
        """How many documents do not say what they were checked for."""
        self.too_long: list[tuple[int, int, int, str]] = []
        """The marks that no model can learn: a document's number, start, end and label."""
        records = map(self._to_record, documents)
        while chunk := [tuple(record) for record in islice(records, CHUNK_DOCUMENTS)]:
            self._sizes.append(file.write(marshal.dumps(chunk)))
            stage.advance(len(chunk))

    def chunks(self) -> Iterator[list[Record]]:
        self._file.seek(self._start)
        visits = iter(self.visits or ())
        for size in self._sizes:
            records = (Record(*fields) for fields in marshal.loads(self._file.read(size)))
            yield [_visited(record, next(visits, Visit.STATED)) for record in records]

    def _to_record(self, document: Document) -> Record:
        self.count += 1
        entities = {span.key for span in document.spans if span.score is None}
        guesses = [(*span.key, span.score) for span in document.spans if span.score is not None]
        checks = document.checks
        if guesses and not entities and checks is None:
            checks = ()
        marks = [(*key, "entity") for key in entities]
        if guesses or document.rejected or document.unsure:
            unsure = {span.key for span in document.unsure}
            if checks != ():
                # Nobody said that these guesses are right, nor that they are wrong.
                unsure |= {guess[:3] for guess in guesses} - entities
            marks += {(*span.key, "rejected") for span in document.rejected}
            marks += [(*key, "unsure") for key in unsure]
        marks.sort()

        for start, end, label in sorted(entities):
            self.marked[label] += 1
            if (
                end - start > LONGEST_MARK
                and len(split_words(document.text[start:end])) > LONGEST_MARK
            ):
                self.too_long.append((self.count, start, end, label))
        for fact in (*marks, *guesses):
            self.labels[fact[2]] = None
        self.silent += checks is None
        for check in checks or ():
            if not check.labels <= self.checked:
                self.checked |= check.labels
                self.labels.update(dict.fromkeys(sorted(check.labels)))
        return Record(
            document.text,
            marks,
            None if checks is None else [(c.start, c.end, tuple(sorted(c.labels))) for c in checks],
            guesses,
            document.ref,
            document.author,
            document.time,
            _passthrough(document, self.count),
        )


def _visited(record: Record, visit: int) -> Record:
    if visit == Visit.UNVISITED:
        return record._replace(checks=[])
    return record._replace(is_blank=True) if visit == Visit.BLANK else record


def digest_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def _passthrough(document: Document, number: int) -> str | None:
    if document.id is None and document.meta is None:
        return None
    try:
        return json.dumps([document.id, document.meta])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Document {number}: its id and meta must be JSON data. {error}."
        ) from error
