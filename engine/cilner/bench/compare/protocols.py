"""Which sentences each step learns from and is scored on. No seed of a run changes that."""

import random
from collections.abc import Collection, Iterable, Sequence

from cilner.bench.compare.orders import Tasks
from cilner.data import Document, whole_text
from cilner.documents.holdout import text_key

PROTOCOLS = ("filter", "split")
TEST_PROTOCOLS = ("all", "filter")


def cut(documents: Sequence[Document], tasks: Tasks, protocol: str) -> list[list[Document]]:
    """Each step's sentences, still marked for every type.

    Filter gives a step every sentence that mentions one of its types. Split gives it one of equal
    shards, which stays with its task whatever the order.
    """
    if protocol == "filter":
        return [mentioning(task, documents) for task in tasks]
    shuffled, size = _shuffled(documents, "split"), len(documents) // len(tasks)
    starts = [size * index for index in range(len(tasks))]
    shards = (shuffled[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True))
    shard_of = dict(zip(sorted(tasks, key=sorted), shards, strict=True))
    return [shard_of[task] for task in tasks]


def mentioning(labels: Collection[str], documents: Iterable[Document]) -> list[Document]:
    return [d for d in documents if any(span.label in labels for span in d.undisputed)]


def at_most(count: int | None, documents: Sequence[Document], purpose: str) -> list[Document]:
    """A random sample, the same every time. Those for different purposes are independent."""
    if count is None or count >= len(documents):
        return list(documents)
    return _shuffled(documents, purpose)[:count]


def without(held: Iterable[Document], documents: Iterable[Document]) -> list[Document]:
    """Also without texts that differ from a held one only in case or spacing."""
    keys = {text_key(document.text) for document in held}
    return [document for document in documents if text_key(document.text) not in keys]


def marked_only_for(labels: Collection[str], document: Document) -> Document:
    spans = tuple(span for span in document.undisputed if span.label in labels)
    return Document(document.text, spans, whole_text(document.text, labels))


def _shuffled(documents: Sequence[Document], purpose: str) -> list[Document]:
    return random.Random(purpose).sample(documents, len(documents))
