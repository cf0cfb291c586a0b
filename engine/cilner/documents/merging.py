"""What a merge does to marks and checks: those that are stored, and those imported after it."""

import json
from collections import defaultdict
from collections.abc import Iterator

from cilner.data import Check, Document, Span
from cilner.documents.changelog import CHECKED_RANGES, ChangeLog
from cilner.documents.collection import Documents
from cilner.documents.editor import Editor
from cilner.documents.types import EntityType

AT_PLACE = """entry_id in (select id from entries where document_id = ?) and start = ? and end = ?
    and type_id in (select value from json_each(?)) and kind in (select value from json_each(?))"""


class Merge:
    """Gives the marks of `source` to `target`. Use it inside a transaction.

    A check for one of the two says nothing of the other's entities, unless they are synonyms.
    """

    def __init__(
        self, log: ChangeLog, source: EntityType, target: EntityType, synonym: bool
    ) -> None:
        self.log, self.source, self.target, self.synonym = log, source, target, synonym
        self._database, self._documents = log.database, Documents(log.database)

    def apply(self) -> list[int]:
        """Returns the entries that it made."""
        checked_apart = [] if self.synonym else list(self._checked_apart())
        self._settle_rejections()
        self._move(0, ambiguous=True)
        # A check in the editor is no vote against the marks under it, as a file's would be.
        editor = Editor(self._database)
        return [editor.record(document_id, checks=checks) for document_id, checks in checked_apart]

    def apply_to_import(self, first_entry_id: int, *, ambiguous: bool) -> bool:
        """Returns whether checks were withdrawn.

        The target's name is `ambiguous` in a file that may have been marked before the merge.
        """
        if not self.synonym:
            rejections = "type_id = ? and kind = 'rejected' and entry_id >= ?"
            self.log.delete_marks(rejections, [self.source.id, first_entry_id])
        return self._move(first_entry_id, ambiguous=ambiguous)

    def sent_back_any_of(self, source_id: int) -> bool:
        """Whether an import's text was checked for only one of the two types."""
        return bool(
            self._database.rows(
                """select 1 from changed_checks join entries on id = entry_id
                join sent_back using (document_id, change_id)
                where change_id = ? and source_id = ? limit 1""",
                [self.log.id, source_id],
            )
        )

    def _move(self, first_entry_id: int, *, ambiguous: bool) -> bool:
        log, source, target = self.log, self.source.id, self.target.id
        checked = f"{CHECKED_RANGES} and entry_id >= {first_entry_id:d}"
        only_first = f"{checked} except {checked}"
        is_withdrawn = False
        if self.synonym:
            log.add_checks(target, checked, [source])
        else:
            for pair in [(source, target), (target, source)][: 1 + ambiguous]:
                is_withdrawn |= bool(self._database.rows(f"{only_first} limit 1", pair))
                log.send_back(target, only_first, pair)
            if ambiguous:
                log.withdraw_checks(target, only_first, [target, source])
        log.withdraw_checks(source, checked, [source])
        moved = "type_id = ? and entry_id >= ?"
        log.copy_marks(target, moved, [source, first_entry_id])
        log.delete_marks(moved, [source, first_entry_id])
        return is_withdrawn

    def _checked_apart(self) -> Iterator[tuple[int, list[Check]]]:
        """By document, where both types were checked, but not by one and the same check."""
        one, other = self.source.name, self.target.name
        shared = set(self._documents.find(checked_for=one))
        shared &= set(self._documents.find(checked_for=other))
        for stored in self._documents.read(sorted(shared)):
            checks = [check for entry in stored.entries for check in entry.said.checks or ()]
            separate = tuple(check for check in checks if not {one, other} <= check.labels)
            apart = Document(stored.text, checks=separate)
            if overlaps := [
                Check(max(start, other_start), min(end, other_end), frozenset([other]))
                for start, end in apart.checked_ranges(one)
                for other_start, other_end in apart.checked_ranges(other)
                if start < other_end and other_start < end
            ]:
                yield stored.id, overlaps

    def _settle_rejections(self) -> None:
        """Drops the rejections that say nothing about the two types together."""
        places = defaultdict(set)
        for document_id, start, end in self._database.rows(
            """select document_id, start, end from marks join entries on id = entry_id
            where type_id in (?, ?) and kind = 'rejected'""",
            [self.source.id, self.target.id],
        ):
            places[document_id].add((start, end))
        for stored in self._documents.read(places):
            document = stored.merged()
            for start, end in places[stored.id]:
                spans = {t.id: Span(start, end, t.name) for t in (self.source, self.target)}
                standing = [i for i, span in spans.items() if span in document.spans]
                if standing:
                    void, kinds = [i for i in spans if standing != [i]], ["rejected"]
                elif self.synonym or all(
                    span in document.rejected or document.is_checked(span)
                    for span in spans.values()
                ):
                    continue
                else:
                    # The marks that these rejections took away must not come back.
                    void, kinds = [*spans], ["rejected", "entity"]
                place = [stored.id, start, end, json.dumps(void), json.dumps(kinds)]
                self.log.delete_marks(AT_PLACE, place)
