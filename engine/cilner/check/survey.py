"""The whole check: two readings of the marked text, a page at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from cilner.check.findings import MOST_OF_A_KIND, TITLES, CheckReport, Finding, Found, Kind
from cilner.check.integrity import find_damage
from cilner.check.overlap import Overlap
from cilner.check.phrases import Phrases
from cilner.check.thin import TypeCounts
from cilner.documents.collection import PAGE, Documents
from cilner.documents.database import Database
from cilner.documents.stored import Entry, StoredDocument
from cilner.documents.types import Types
from cilner.model.decode import find_ancestors
from cilner.progress import OnProgress, Stage
from cilner.versions.history import Versions

CONTEXT_CHARACTERS = 200
MOST_CHARACTERS_QUOTED = 120


def check_project(database: Database, on_progress: OnProgress) -> CheckReport:
    with database.reading():
        damage = find_damage(database, on_progress)
        found: dict[Kind, Found] = {"damage": Found(damage, len(damage))}
        if any(finding.version is None for finding in damage):
            return CheckReport(damage, {"damage": len(damage)})
        found |= _survey(database, _adopted(database, damage), on_progress)
        listed = [finding for kind in TITLES for finding in found[kind].listed[:MOST_OF_A_KIND]]
        counts = {kind: found[kind].total for kind in TITLES}
        return CheckReport(_with_words(database, listed), counts)


def _adopted(database: Database, damage: Sequence[Finding]) -> set[str]:
    """The types that an adopted model answers for in the accepted version, if that is whole."""
    versions = Versions(database)
    accepted = versions.accepted
    if not accepted or any(finding.version == accepted.number for finding in damage):
        return set()
    return {row.name for row in versions.bundle(accepted).manifest.rows if row.adopted}


def _survey(
    database: Database, adopted: Collection[str], on_progress: OnProgress
) -> dict[Kind, Found]:
    documents, types = Documents(database), Types(database)
    labels = [entity_type.name for entity_type in types.active()]
    ancestors = find_ancestors({t.name: t.parent for t in types})
    audited = database.column("select name from audit_chances join types on id = type_id")
    counts, phrases = TypeCounts(labels, ancestors, adopted, audited), Phrases(labels, ancestors)
    overlap, conflicts = Overlap(database), _Conflicts(labels)
    marked = documents.find(taught_after=0)
    for stored in _read(documents, marked, Stage(on_progress, "Reading the marks", len(marked))):
        document = stored.merged()
        counts.add(document, stored.held_out)
        phrases.learn(stored.id, document)
        overlap.learn(stored)
        conflicts.add(stored)
    phrases.index()
    for stored in _read(documents, marked, Stage(on_progress, "Comparing them", len(marked))):
        phrases.compare(stored.id, stored.merged())
        overlap.compare(stored)
    return {
        "thin": counts.thin(),
        "inconsistent": phrases.inconsistent(),
        "missed": phrases.missed(),
        "conflict": Found(conflicts.listed, conflicts.total),
        "overlap": overlap.found(),
    }


def _read(documents: Documents, ids: Sequence[int], stage: Stage) -> Iterator[StoredDocument]:
    for start in range(0, len(ids), PAGE):
        page = ids[start : start + PAGE]
        yield from documents.read(page)
        stage.advance(len(page))


class _Conflicts:
    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = set(labels)
        self.listed: list[Finding] = []
        self.total = 0

    def add(self, stored: StoredDocument) -> None:
        for conflict in stored.conflicts() if len(stored.entries) > 1 else ():
            if conflict.span.label not in self._labels:
                continue
            self.total += 1
            if self.total <= MOST_OF_A_KIND:
                yes, no = _names(conflict.marked_by), _names(conflict.denied_by)
                sides = f"by {yes}, but not by {no}"
                if yes == no:
                    sides = f"in one copy of this text in {yes}, but not in another"
                message = f"Marked {conflict.span.label} {sides}. It is not learnt until settled."
                self.listed.append(Finding("conflict", message, stored.id, *conflict.span.key))


def _names(entries: Sequence[Entry]) -> str:
    def name(entry: Entry) -> str:
        source = PurePath(entry.source).name
        return f"{entry.said.author} ({source})" if entry.said.author else source

    return ", ".join(dict.fromkeys(map(name, entries)))


def _with_words(database: Database, findings: Sequence[Finding]) -> list[Finding]:
    """Reads each document once, however many findings it has."""
    quoted, read_id, text = list(findings), None, ""
    places = sorted((f.place, index) for index, f in enumerate(findings) if f.place)
    for (document_id, start, end), index in places:
        if document_id != read_id:
            (text,) = database.column("select text from documents where id = ?", [document_id])
            read_id = document_id
        first, last = _context(text, start, end)
        is_cut = end - start > MOST_CHARACTERS_QUOTED
        quoted[index] = replace(
            findings[index],
            words=text[start : min(end, start + MOST_CHARACTERS_QUOTED)] + "…" * is_cut,
            before=text[first:start],
            after=text[end:last],
        )
    return quoted


def _context(text: str, start: int, end: int) -> tuple[int, int]:
    """A wider range, which ends at spaces where the text has them."""
    first, last = max(start - CONTEXT_CHARACTERS, 0), end + CONTEXT_CHARACTERS
    if first:
        first = text.find(" ", first, start) + 1 or first
    if last < len(text) and (space := text.rfind(" ", end, last)) >= 0:
        last = space
    return first, last
