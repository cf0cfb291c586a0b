"""The sampling frame: the project's passages that a version was not trained on."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from math import inf

import numpy as np

from cilner.audit.evidence import Corpus, Evidence, Range, Reading, kinds_of
from cilner.audit.records import Scope
from cilner.data import Check, Document, Span
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.stored import StoredDocument
from cilner.documents.types import Types
from cilner.mentions.predictions import Predictions
from cilner.progress import OnProgress
from cilner.text.passages import excerpt, split_passages
from cilner.versions.history import Version, Versions

# About 20,000 sentences. A larger corpus is audited through a random sample of its documents.
MOST_CHARACTERS = 3_000_000
FEWEST_DOCUMENTS = 30
# A corpus that grows keeps its share, so that checked passages stay in use, up to this factor.
GROWTH = 4
MOST_EXAMPLES = 3000
HASHES = 1_000_003
# Where a type's new marks are in more of the passages than this, a draw that avoided them would
# say too little of the corpus.
MOST_SPARED = 0.25


def find_scope(database: Database, earlier: Scope | None) -> Scope:
    """The corpus as it is now."""
    rows = database.rows(f"select key % {HASHES}, length(text), id from documents order by 1")
    hashes, sizes, ids = np.array(rows, dtype=np.int64).reshape(-1, 3).T
    room = GROWTH if earlier else 1
    fit = int(np.searchsorted(sizes.cumsum(), room * MOST_CHARACTERS))
    kept = max(fit, room * FEWEST_DOCUMENTS)
    cut = int(hashes[kept]) if kept < len(hashes) else HASHES
    return Scope(int(ids.max(initial=0)), len(ids), min(cut, earlier.cut) if earlier else cut)


class Frame:
    """Its passages are numbered as the arrays of `evidence` are."""

    def __init__(self, database: Database, scope: Scope, versions: Sequence[Version]) -> None:
        self._database, self._documents = database, Documents(database)
        self.scope, self.versions = scope, versions
        history = Versions(database)
        self.manifests = [history.bundle(version).manifest for version in versions]
        revision = max(version.revision for version in versions)
        trained = _trained_ids(database, _lineage(history, versions))
        trained_by_any = _trained_ids(database, history)
        self._latest = max(version.revision for version in history)

        self.places: list[tuple[int, int, int]] = []
        self._starts: dict[int, list[int]] = {}
        self.left_out = 0
        texts, may_hold_out = [], []
        examples = [_as_example(t.name, term) for t in Types(database).active() for term in t.terms]
        ids = database.column(
            f"select id from documents where id <= ? and key % {HASHES} < ? order by id",
            [scope.last_id, scope.cut],
        )
        for stored in self._documents.read(ids):
            ranges = split_passages(stored.text)
            self._starts[stored.id] = [start for start, _ in ranges]
            taught = _first_taught(stored, ranges) if stored.id in trained_by_any else None
            for at, (start, end) in enumerate(ranges):
                if taught and stored.id in trained and taught[at] <= revision:
                    self.left_out += 1
                elif stored.text[start:end].strip():
                    self.places.append((stored.id, start, end))
                    texts.append(stored.text[start:end])
                    may_hold_out.append(not taught or taught[at] > self._latest)
        self.may_hold_out = np.array(may_hold_out, dtype=bool)
        """False where another version has been trained on the passage."""
        self.index = {(id_, start): at for at, (id_, start, _) in enumerate(self.places)}
        self.document_ids = list(dict.fromkeys(id_ for id_, _, _ in self.places))
        self._corpus = Corpus(texts, [*examples, *self._examples(revision)])
        self._readings: list[Reading] = []
        self._evidence: dict[tuple[str, int], Evidence] = {}

    @property
    def share(self) -> float:
        """The part of the corpus that is read."""
        return self.scope.cut / HASHES

    def is_read(self, predictions: Predictions) -> bool:
        """Whether `read` would need no model."""
        wanted = set(self.document_ids)
        return all(wanted.isdisjoint(predictions.missing(v.number)) for v in self.versions)

    def read(self, predictions: Predictions, on_progress: OnProgress) -> None:
        """Runs the versions over the passages, unless that has been done."""
        if self._readings:
            return
        readings, ids = [], self.document_ids
        for version, manifest in zip(self.versions, self.manifests, strict=True):
            predictions.run(version.number, document_ids=ids, on_progress=on_progress)
            candidates: list[list[Span]] = [[] for _ in self.places]
            predicted: list[list[Span]] = [[] for _ in self.places]
            for found in predictions.read(version.number, document_ids=ids, rules=False):
                for spans, by_passage in ((found.candidates, candidates), (found.spans, predicted)):
                    for at, span in self._locate(found.document_id, spans):
                        by_passage[at].append(span)
            readings.append(Reading(manifest, candidates, predicted))
        self._readings = readings

    def evidence(self, label: str, *, paired: bool = False) -> Evidence:
        """The first version's. `paired` adds that of the other, if it has the type."""
        readings = [r for r in self._readings if label in r.manifest.labels][: 1 + paired]
        if (key := (label, len(readings))) not in self._evidence:
            self._evidence[key] = self._corpus.evidence(label, readings)
        return self._evidence[key]

    def marks(self, label: str) -> dict[int, set[Range]]:
        """The type's marks in each passage that is checked for it, with no dispute."""
        kinds = kinds_of(label, self.manifests[0])
        ids = [id_ for id_ in self._documents.find(checked_for=label) if id_ in self._starts]
        marks: dict[int, set[Range]] = {}
        for stored in self._documents.read(ids):
            document = stored.merged()
            own = defaultdict(set)
            for at, span in self._locate(stored.id, document.undisputed):
                if span.label in kinds:
                    own[at].add((span.start, span.end))
            for start in self._starts[stored.id]:
                at = self.index.get((stored.id, start), -1)
                if at >= 0 and is_settled(document, start, self.places[at][2], label):
                    marks[at] = own[at]
        return marks

    def spared(self) -> list[int]:
        """The passages with marks that wait for an update, which a draw would keep from it."""
        ids = self._documents.find(held_out=False, taught_after=self._latest)
        by_type = defaultdict(set)
        for stored in self._documents.read(id_ for id_ in ids if id_ in self._starts):
            marks = stored.for_training().since(self._latest).spans
            for at, span in self._locate(stored.id, marks):
                by_type[span.label].add(at)
        most = MOST_SPARED * len(self.places)
        spared = {at for own in by_type.values() if len(own) <= most for at in own}
        return sorted(spared) if len(spared) <= 2 * most else []

    def _locate(self, document_id: int, spans: Iterable[Span]) -> Iterable[tuple[int, Span]]:
        """Each span with the passage in which it begins, and with offsets into that."""
        starts = self._starts[document_id]
        for span in spans:
            start = starts[bisect_right(starts, span.start) - 1]
            if (at := self.index.get((document_id, start))) is not None:
                moved = (
                    replace(span, start=span.start - start, end=span.end - start) if start else span
                )
                yield at, moved

    def _examples(self, revision: int) -> list[Document]:
        """Passages with training marks. The audit's own marks must not shape its strata."""
        ids = self._documents.find(
            held_out=False, taught_until=revision, by_hash=True, limit=MOST_EXAMPLES
        )
        examples = []
        for stored in self._documents.read(ids):
            entries = tuple(e for e in stored.for_training().entries if e.revision <= revision)
            document = replace(stored, entries=entries).merged()
            passages = (excerpt(document, *ends) for ends in split_passages(stored.text))
            examples += [passage for passage in passages if passage.spans]
            if len(examples) >= MOST_EXAMPLES:
                break
        return examples


def is_settled(document: Document, start: int, end: int, label: str) -> bool:
    """Whether a range is checked for a type, with no dispute about it."""
    text = document.text[start:end]
    span = Span(end - len(text.lstrip()), start + len(text.rstrip()), label)
    return document.is_checked(span) and not document.is_unsure(span)


def _as_example(label: str, term: str) -> Document:
    return Document(term, (Span(0, len(term), label),))


def _lineage(history: Versions, versions: Iterable[Version]) -> list[Version]:
    by_number = {version.number: version for version in history}
    lineage = list(versions)
    for version in lineage:
        if version.parent is not None:
            lineage.append(by_number[version.parent])
    return lineage


def _trained_ids(database: Database, versions: Iterable[Version]) -> set[int]:
    """The documents that these versions learnt from, and their near-copies."""
    keys = {key for v in versions for key in database.get(f"versions/{v.number}/trained", ())}
    return {id_ for id_, key in database.rows("select id, key from documents") if key in keys}


def _first_taught(stored: StoredDocument, ranges: Collection[Range]) -> list[float]:
    """For each passage of a training document, the revision from which training could read it."""
    if len(ranges) == 1 or not any(entry.teaches for entry in stored.entries):
        return [0] * len(ranges)
    starts, first = [start for start, _ in ranges], [inf] * len(ranges)
    for entry in stored.for_training().entries:
        said = entry.said
        items: list[Span | Check] = [*said.spans, *said.rejected, *(said.checks or ())]
        for item in items:
            for at in range(
                bisect_right(starts, item.start) - 1, bisect_right(starts, item.end - 1)
            ):
                first[at] = min(first[at], entry.revision)
    return first
