"""The exemplars of paper 1's methods: chosen when a type is new, and noted with the version.

Later updates read only the noted passages, so a type's earlier marks are never counted again.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cilner.baselines.common.exemplars import choose_exemplars, marked_words
from cilner.data import Document, Span
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.text.passages import excerpt, split_passages


@dataclass(frozen=True, slots=True)
class Exemplar:
    document_id: int
    word: Span
    """Its place in the stored document."""
    content: Document
    """Its passage, in which only that word is marked, and nothing is checked."""


def recall_exemplars(
    database: Database, version: int, names: Mapping[int, str], count: int
) -> list[Exemplar]:
    """Those of the named types that still have `count`. A mark may have been withdrawn since."""
    noted: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for type_id, document_id, start, end in database.get(_key(version), []):
        noted[type_id].append((document_id, start, end))
    documents, recalled = Documents(database), []
    for type_id, name in names.items():
        own = [
            exemplar
            for document_id, start, end in noted[type_id][:count]
            for stored in documents.read([document_id])
            if not stored.held_out
            for document in [stored.for_training().merged()]
            for exemplar in _exemplar_at(document_id, 0, document, Span(start, end, name))
        ]
        recalled += own if len(own) == count else []
    return recalled


def pick_exemplars(
    texts: Sequence[tuple[int, int, Document]], labels: Collection[str], count: int, seed: int
) -> list[Exemplar]:
    """Each of the `texts` is a stored document's id, an offset into it, and what stands there."""
    chosen = choose_exemplars([document for _, _, document in texts], labels, count, seed)
    return [exemplar for index, word in chosen for exemplar in _exemplar_at(*texts[index], word)]


def save_exemplars(
    database: Database, version: int, exemplars: Iterable[Exemplar], type_ids: Mapping[str, int]
) -> None:
    if noted := [
        [type_ids[e.word.label], e.document_id, e.word.start, e.word.end] for e in exemplars
    ]:
        database.set(_key(version), noted)


def _key(version: int) -> str:
    return f"versions/{version}/exemplars"


def _exemplar_at(
    document_id: int, offset: int, document: Document, word: Span
) -> Iterator[Exemplar]:
    """Nothing if the word is not marked as its type. Its repeats in the passage stay marked."""
    for start, end in split_passages(document.text, document.spans):
        if start <= word.start < end:
            passage = excerpt(document, start, end)
            spelling = document.text[word.start : word.end]
            marks = tuple(
                own
                for own in marked_words(passage)
                if own.label == word.label and passage.text[own.start : own.end] == spelling
            )
            if any(start + own.start == word.start for own in marks):
                place = Span(offset + word.start, offset + word.end, word.label)
                yield Exemplar(document_id, place, Document(passage.text, marks, checks=()))
