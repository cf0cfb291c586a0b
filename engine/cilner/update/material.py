"""What an update may read: the pending marks, and as much of the earlier ones as memory allows."""

import random
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Literal

from cilner.data import Document, Span
from cilner.documents.collection import Documents
from cilner.documents.sampling import Passage, passages_in, take_turns, up_to, with_mark_of
from cilner.documents.stored import without
from cilner.errors import InputError
from cilner.update.pending import Backlog

Memory = Literal["all", "none"] | int

# About 800 sentences. The bound keeps an update's cost flat as a project grows.
REPLAY_CHARACTERS = 110_000


@dataclass(slots=True)
class Material:
    new: dict[int, Document] = field(default_factory=dict)
    replayed: list[Passage] = field(default_factory=list)
    earlier_ids: set[int] = field(default_factory=set)
    """The documents of which an earlier mark or check was read."""
    learnt: dict[str, set[Span]] = field(default_factory=dict)
    """By a new document's text, those of its marks that are not pending."""
    spoken_of: set[str] = field(default_factory=set)
    """The types that have a pending mark, rejection or check."""

    @property
    def documents(self) -> list[Document]:
        return [*self.new.values(), *(passage.content for passage in self.replayed)]


def parse_memory(value: str | int) -> Memory:
    text = str(value).strip().lower()
    if text.isdecimal():
        return int(text) or "none"
    if text == "all":
        return "all"
    if text == "none":
        return "none"
    raise InputError(
        f"--memory {value}: use all, none, or a number of exemplars a type, such as 5."
    )


def gather(
    documents: Documents,
    backlog: Backlog,
    memory: Memory,
    *,
    known: Collection[str],
    replay: Sequence[str],
    afresh: Collection[str],
    seed: int,
    everything: bool = False,
    unread: Collection[str] = (),
    also: Collection[int] = (),
) -> Material:
    """`known` are the accepted version's types, of which some are to `replay`. `afresh` are
    learnt from nothing.

    With `everything`, all the marked text counts as new. Nothing is read of the `unread` types.
    The documents in `also` are read even if nothing is said of them.
    """
    material, revision = Material(), backlog.revision
    behind = {name: at for name, at in backlog.behind.items() if name in (*known, *afresh)}
    ids = [*documents.find(held_out=False, taught_after=0 if everything else revision), *also]
    for label, since in (behind | dict.fromkeys(afresh if memory == "all" else (), 0)).items():
        earlier = partial(documents.find, held_out=False, taught_after=since, taught_until=revision)
        ids += [*earlier(marked=label), *earlier(checked_for=label)]
    for whole in documents.read(sorted(set(ids))):
        stored = whole.for_training()
        document = stored.merged() if memory == "all" else stored.since(revision, behind)
        pending = {n for e in stored.entries_since(revision, behind) for n in _labels(e.said)}
        pending.difference_update(unread)
        is_wanted = everything or stored.id in also or not _labels(document).isdisjoint(afresh)
        if stored.held_out or not (pending or is_wanted):
            continue
        material.new[stored.id] = without(document, unread)
        material.spoken_of |= pending
        read = [e for e in stored.entries if e.teaches and e.revision <= revision]
        if memory == "all" and read:
            material.earlier_ids.add(stored.id)
            material.learnt[stored.text] = {
                span
                for e in read
                for span in e.said.spans
                if e.revision <= backlog.since(span.label)
            }

    if memory == "all":
        material.replayed = _replay(documents, revision, replay, material.new, seed)
    elif memory != "none":
        material.replayed = _exemplars(documents, revision, replay, memory)
    material.replayed = [replace(p, content=without(p.content, unread)) for p in material.replayed]
    material.earlier_ids |= {passage.document_id for passage in material.replayed}
    return material


def count_marks(documents: Iterable[Document]) -> Counter[str]:
    return Counter(span.label for document in documents for span in document.undisputed)


def _labels(document: Document) -> set[str]:
    checked = (label for check in document.checks or () for label in check.labels)
    return {*checked, *(span.label for span in (*document.spans, *document.rejected))}


def _replay(
    documents: Documents, revision: int, labels: Iterable[str], skip: Collection[int], seed: int
) -> list[Passage]:
    """A sample with a like share for each type, different at each update."""
    shuffler = random.Random(f"{seed} {revision}")

    def earlier(label: str | None) -> list[int]:
        ids = documents.find(held_out=False, marked=label, taught_until=revision)
        return [i for i in shuffler.sample(ids, len(ids)) if i not in skip]

    passages = partial(passages_in, documents, for_training=True)
    streams = [passages(earlier(label), with_mark_of(label)) for label in labels]
    # Text without entities, and rejected guesses, teach too.
    streams.append(passages(earlier(None), lambda d: bool(d.checks or d.rejected)))
    return up_to(REPLAY_CHARACTERS, take_turns(streams))


def _exemplars(
    documents: Documents, revision: int, labels: Iterable[str], count: int
) -> list[Passage]:
    """The same few passages for each type at every update."""

    def first_of(label: str) -> Iterable[Passage]:
        ids = documents.find(held_out=False, marked=label, taught_until=revision, by_hash=True)
        return islice(passages_in(documents, ids, with_mark_of(label), for_training=True), count)

    return list(take_turns([chain.from_iterable(map(first_of, labels))]))
