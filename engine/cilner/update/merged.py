"""Learning a merged type from text that was checked for only one of the types that went into it.

The accepted version says where the other may be. Those spans stay unknown, and the rest of the
text counts as checked, for this update alone.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from cilner.data import Check, Document, Span
from cilner.documents.database import Database
from cilner.documents.types import Types
from cilner.documents.undoing import TypeChanges
from cilner.model.bundle import Bundle
from cilner.model.tagger import Tagger
from cilner.progress import OnProgress, Stage
from cilner.versions.history import Version, Versions

# Well under any threshold: a missed entity would be taught as none, which costs more than a doubt.
LEAST_SUSPICION = 0.05


@dataclass(slots=True)
class PartialChecks:
    by_document: defaultdict[int, list[Check]] = field(default_factory=lambda: defaultdict(list))
    merged_as: dict[str, str] = field(default_factory=dict)
    """For each type that the accepted version will be asked about, the type that it is now."""


def find_partial_checks(
    database: Database, parent: Version, bundle: Bundle, names: Collection[str]
) -> PartialChecks:
    """The checks that merges took from these types, if the version knows all that went in."""
    types, found = Types(database), PartialChecks()
    read = Versions(database).read_until(parent)
    known = {
        row.name
        for row in bundle.manifest.rows
        if read[row.type_id] == parent.revision
        and row.type_id not in parent.details.get("outdated", ())
        and not row.adopted
    }
    merges = TypeChanges(database).merges()
    for name in names:
        own = [m for m in merges if types.resolve(m.target.name) == types[name]]
        parts = {name, *(m.source.name for m in own if m.log.revision > parent.revision)}
        if not own or not parts <= known:
            continue
        found.merged_as |= dict.fromkeys(parts, name)
        for document_id, start, end in database.rows(
            """select distinct document_id, start, end from changed_checks
            join entries on entries.id = entry_id
            where change_id in (select value from json_each(:merges)) and not added
            and document_id not in (select document_id from held_out_passages)
            and not exists (select 1 from type_changes later, json_each(later.type_ids)
                where verb = 'redefine' and undone is null and later.id > change_id
                and value = :type)""",
            {"merges": json.dumps([m.log.id for m in own]), "type": types[name].id},
        ):
            found.by_document[document_id].append(Check(start, end, frozenset([name])))
    return found


def complete_checks(
    documents: Mapping[int, Document],
    partial: PartialChecks,
    bundle: Bundle,
    device: str | None,
    on_progress: OnProgress,
) -> dict[int, Document]:
    """Those of the documents that have partial checks, with them."""
    lacking = {
        document_id: checks
        for document_id, document in documents.items()
        if (checks := [c for c in partial.by_document.get(document_id, ()) if _adds(c, document)])
    }
    if not lacking:
        return {}
    stage = Stage(on_progress, "Asking the accepted version", len(lacking))
    rows = tuple(replace(r, retired=r.name not in partial.merged_as) for r in bundle.manifest.rows)
    tagger = Tagger.from_bundle(Bundle(replace(bundle.manifest, rows=rows), bundle.parts), device)
    found = tagger.candidates([documents[i].text for i in lacking], LEAST_SUSPICION)
    completed = {}
    for (document_id, checks), guesses in zip(lacking.items(), found, strict=True):
        document = documents[document_id]
        suspected = {Span(s.start, s.end, partial.merged_as[s.label]) for s in guesses}
        unsure = (
            span
            for span in sorted(suspected.difference(document.rejected))
            if not document.is_checked(span)
            and not any(s.label == span.label and s.overlaps(span) for s in document.spans)
        )
        completed[document_id] = replace(
            document, checks=(*(document.checks or ()), *checks), unsure=(*document.unsure, *unsure)
        )
        stage.advance()
    return completed


def _adds(check: Check, document: Document) -> bool:
    return not all(document.is_checked(Span(check.start, check.end, n)) for n in check.labels)
