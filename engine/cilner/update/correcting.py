"""What people have said of an adopted model's own types, as an update reads it."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from cilner.adopt.teaching import general_text
from cilner.data import Check, Document, Span
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.sampling import Passage, take_turns, up_to
from cilner.documents.stored import only
from cilner.documents.types import Types
from cilner.messages import Message, Remedy
from cilner.model.decode import Ancestors, find_ancestors
from cilner.model.tagger import AdoptedModel
from cilner.progress import OnProgress
from cilner.text.passages import excerpts, split_passages
from cilner.text.plural import plural
from cilner.update.material import Memory
from cilner.versions.history import Version, Versions

# About 1,500 sentences. The bound keeps an update's cost flat as a project grows.
MOST_CHARACTERS = 200_000
# The digest of corrections that were fitted to only the newest marks.
_PARTIAL = "partial"

Place = tuple[int, int]
"""A passage's document and start."""


@dataclass(frozen=True, slots=True)
class Record:
    """What is noted with a version whose corrections were fitted."""

    digest: str = ""
    """Of all that had been said of the adopted types."""
    own: int = 0
    """How many of its corrections this project fitted. Earlier ones came with an export."""
    mistaken: Sequence[Place] = ()
    """The passages in which the adopted model was wrong."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """The text to fit a correction to. Its labels are the adopted model's."""

    documents: Mapping[int, Document]
    passages: Sequence[Passage]
    digest: str
    earlier: Record
    replayed: Collection[int]
    """The documents of which an earlier mark or check is read."""
    passed_over: int
    """How many pending passages there was no room for."""


def find_evidence(
    database: Database, parent: Version, adopted: Mapping[str, str], memory: Memory, *, forced: bool
) -> Evidence | None:
    """None if the parent's corrections can stay. `adopted` has the model's label for each type."""
    documents, earlier = Documents(database), _recall(database, parent)
    ancestors = find_ancestors({t.name: t.parent for t in Types(database)})
    after = 0 if memory == "all" else parent.revision
    said, recent, old = dict[int, Document](), dict[int, Document](), set[int]()
    for whole in documents.read(documents.find(held_out=False, taught_after=after)):
        stored = whole.for_training()
        new = _as_adopted(stored.since(parent.revision), adopted, ancestors)
        own = _as_adopted(stored.merged(), adopted, ancestors) if memory == "all" else new
        if _teaches(own) and not stored.held_out:
            said[stored.id] = own
            if _teaches(new):
                recent[stored.id] = new
            if memory == "all" and any(e.revision <= parent.revision for e in stored.entries):
                old.add(stored.id)
    digest = _digest(said.values()) if memory == "all" else _PARTIAL
    is_current = digest == earlier.digest if memory == "all" else not said
    if is_current and not (forced and said):
        return None

    pending, mistaken = list(_passages(recent)), set(earlier.mistaken)
    places = {document_id for document_id, _ in mistaken}
    again = _passages({i: said[i] for i in said if i in places})
    first = take_turns([iter(pending), (p for p in again if _place(p) in mistaken)])
    passages = up_to(MOST_CHARACTERS, take_turns([chain(first, _passages(said))]))
    chosen = {passage.document_id: said[passage.document_id] for passage in passages}
    left = set(map(_place, pending)).difference(map(_place, passages))
    return Evidence(chosen, passages, digest, earlier, old & chosen.keys(), len(left))


def correct(
    model: AdoptedModel, evidence: Evidence, lang: str, on_progress: OnProgress
) -> tuple[AdoptedModel, Record, list[Message]]:
    """With all the evidence at hand, the project's earlier corrections are replaced."""
    from cilner.adopt.fitting import Lesson, fit_correction

    kept, own, mistaken = (
        list(model.corrections),
        evidence.earlier.own,
        [*evidence.earlier.mistaken],
    )
    if evidence.digest != _PARTIAL:
        kept, own, mistaken = kept[: len(kept) - own], 0, []
    ranges = defaultdict(list)
    for passage in sorted(evidence.passages, key=_place):
        end = passage.start + len(passage.content.text)
        ranges[passage.document_id].append((passage.start, end))
    lessons = [Lesson(evidence.documents[i], own_ranges) for i, own_ranges in ranges.items()]
    fit = fit_correction(model.with_corrections(kept), lessons, general_text(lang), on_progress)
    mistaken += [
        (document_id, start)
        for document_id, ends in zip(ranges, fit.mistakes, strict=True)
        for start, end in ranges[document_id]
        if any(start < offset <= end for offset in ends)
    ]
    added = [fit.correction] if fit.correction else []
    record = Record(evidence.digest, own + len(added), mistaken)
    return model.with_corrections([*kept, *added]), record, [*_warn(evidence, fit.against_rulers)]


def save_record(database: Database, version: int, record: Record) -> None:
    database.set(_key(version), [record.digest, record.own, record.mistaken])


def _recall(database: Database, version: Version) -> Record:
    parents = {v.number: v.parent for v in Versions(database)}
    number: int | None = version.number
    while number is not None:
        if noted := database.get(_key(number)):
            digest, own, mistaken = noted
            return Record(digest, own, [(document_id, start) for document_id, start in mistaken])
        number = parents[number]
    return Record()


def _key(version: int) -> str:
    return f"versions/{version}/corrections"


def _warn(evidence: Evidence, against_rulers: int) -> Iterator[Message]:
    if evidence.passed_over:
        yield Message(
            f"The adopted types were corrected from {plural(len(evidence.passages), 'passage')}, "
            f"which is as much as an update reads. It passed over {evidence.passed_over:,} more."
        )
    if against_rulers:
        yield Message(
            f"The adopted pipeline's rulers find {plural(against_rulers, 'span')} that your marks "
            "deny, and no update changes a ruler. To overrule one, ",
            Remedy("add a rule", "rules"),
            ".",
        )


def _as_adopted(document: Document, adopted: Mapping[str, str], ancestors: Ancestors) -> Document:
    """A mark of a kind of person says that there is a person, but not where the name ends."""
    implied = (
        replace(span, label=above)
        for span in document.spans
        if span.label not in adopted
        for above in sorted(ancestors.get(span.label, ()))
    )
    own = only(replace(document, unsure=(*document.unsure, *implied)), adopted)

    def renamed(spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(sorted(replace(span, label=adopted[span.label]) for span in spans))

    checks = tuple(
        Check(check.start, check.end, frozenset(adopted[name] for name in check.labels))
        for check in own.checks or ()
    )
    spans, rejected, unsure = map(renamed, (own.spans, own.rejected, own.unsure))
    return Document(own.text, spans, checks, rejected, unsure)


def _teaches(document: Document) -> bool:
    return bool(document.spans or document.rejected or document.checks)


def _digest(documents: Iterable[Document]) -> str:
    def describe(d: Document) -> object:
        checks = [(check.start, check.end, sorted(check.labels)) for check in d.checks or ()]
        return d.text, [[s.key for s in own] for own in (d.spans, d.rejected, d.unsure)], checks

    described = [*map(describe, documents)]
    return hashlib.sha256(ascii(described).encode()).hexdigest() if described else ""


def _place(passage: Passage) -> Place:
    return passage.document_id, passage.start


def _passages(documents: Mapping[int, Document]) -> Iterator[Passage]:
    """Those of which anything was said. Documents with a rejection come first, then the newest."""
    for document_id in sorted(documents, key=lambda i: (not documents[i].rejected, -i)):
        document = documents[document_id]
        ranges = split_passages(document.text, (*document.spans, *document.rejected))
        for (start, _), content in zip(ranges, excerpts(document, ranges), strict=True):
            if _teaches(content):
                yield Passage(document_id, start, False, content)
