"""Held-out text that training has seen, which makes scores look better than they are."""

import re
from collections.abc import Iterator

from cilner.check.findings import MOST_OF_A_KIND, DocumentRange, Finding, Found
from cilner.documents.database import Database
from cilner.documents.stored import StoredDocument
from cilner.versions.history import Versions
from cilner.versions.records import held_out_since

# Short sentences, such as "Thank you.", recur in any two samples of text.
FEWEST_BYTES = 25
MOST_SENTENCES = 300_000

_SENTENCE = re.compile(r"[^\s.!?。！？][^\n.!?。！？]*")
_NOT_LETTERS = re.compile(r"[\W_]+")


class Overlap:
    """A copy of a held-out document is held out with it. This finds the copies of a part of one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._held_out: dict[int, DocumentRange] = {}
        self._listed: list[Finding] = []
        self._total = 0

    def learn(self, stored: StoredDocument) -> None:
        for key, start, end in _sentences(stored.text) if stored.held_out else ():
            if len(self._held_out) < MOST_SENTENCES:
                self._held_out.setdefault(key, DocumentRange(stored.id, start, end))

    def compare(self, stored: StoredDocument) -> None:
        if stored.held_out or not self._held_out:
            return
        for key, start, end in _sentences(stored.text):
            if place := self._held_out.pop(key, None):
                self._total += 1
                if self._total <= MOST_OF_A_KIND:
                    message = (
                        f"This held-out sentence is also in training document {stored.id}, at "
                        f"{start}-{end}, so scores on it are too kind."
                    )
                    self._listed.append(Finding("overlap", message, *place))

    def found(self) -> Found:
        trained = self._trained_before_held_out()
        listed = []
        for document_id, number in list(trained.items())[:MOST_OF_A_KIND]:
            (text,) = self._database.column(
                "select text from documents where id = ?", [document_id]
            )
            message = (
                f"Version {number} learnt from this text before it was held out, so scores on it "
                "are too kind for that version and those built on it."
            )
            listed.append(Finding("overlap", message, document_id, 0, len(text), version=number))
        return Found([*listed, *self._listed], len(trained) + self._total)

    def _trained_before_held_out(self) -> dict[int, int]:
        """The first version to read each, among those that a version still in play is built on."""
        history = list(Versions(self._database))
        in_play = {v.number for v in history if v.status in ("accepted", "candidate")}
        trained: dict[int, int] = {}
        for version in reversed(history):
            if version.number in in_play:
                in_play.add(version.parent or 0)
                ids = held_out_since(self._database, version.number)
                trained |= dict.fromkeys(ids, version.number)
        return trained


def _sentences(text: str) -> Iterator[tuple[int, int, int]]:
    """A hash of each sentence's letters and digits, and its offsets."""
    for match in _SENTENCE.finditer(text):
        letters = _NOT_LETTERS.sub("", match[0]).casefold().encode()
        if len(letters) >= FEWEST_BYTES:
            yield hash(letters), match.start(), match.start() + len(match[0].rstrip())
