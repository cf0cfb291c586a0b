"""What an update may read: the pending marks, and as much of the earlier ones as memory allows."""

import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal

from cilner.data import Document, Span
from cilner.documents.collection import Documents
from cilner.documents.sampling import Passage, passages_in, take_turns, up_to, with_mark_of
from cilner.errors import InputError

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
    revision: int,
    memory: Memory,
    *,
    known: Sequence[str],
    afresh: Collection[str],
    seed: int,
    everything: bool = False,
) -> Material:
    """`known` are the types learnt up to `revision`; `afresh` are learnt from nothing.

    With `everything`, all the marked text counts as new.
    """
    material = Material()
    ids = documents.find(held_out=False, taught_after=0 if everything else revision)
    if memory == "all":
        for label in afresh:
            ids += documents.find(held_out=False, marked=label, taught_until=revision)
            ids += documents.find(held_out=False, checked_for=label, taught_until=revision)
    for stored in documents.read(sorted(set(ids))):
        material.new[stored.id] = stored.merged() if memory == "all" else stored.since(revision)
        earlier = [e for e in stored.entries if e.teaches and e.revision <= revision]
        if memory == "all" and earlier:
            material.earlier_ids.add(stored.id)
            material.learnt[stored.text] = {span for e in earlier for span in e.said.spans}

    if memory == "all":
        material.replayed = _replay(documents, revision, known, material.new, seed)
    elif memory != "none":
        material.replayed = _exemplars(documents, revision, known, memory)
    material.earlier_ids |= {passage.document_id for passage in material.replayed}
    return material


def _replay(
    documents: Documents, revision: int, labels: Iterable[str], skip: Collection[int], seed: int
) -> list[Passage]:
    """A sample with a like share for each type, different at each update."""
    shuffler = random.Random(f"{seed} {revision}")

    def earlier(label: str | None) -> list[int]:
        ids = documents.find(held_out=False, marked=label, taught_until=revision)
        return [i for i in shuffler.sample(ids, len(ids)) if i not in skip]

    streams = [passages_in(documents, earlier(label), with_mark_of(label)) for label in labels]
    # Text without entities, and rejected guesses, teach too.
    streams.append(passages_in(documents, earlier(None), lambda d: bool(d.checks or d.rejected)))
    return up_to(REPLAY_CHARACTERS, take_turns(streams))


def _exemplars(
    documents: Documents, revision: int, labels: Iterable[str], count: int
) -> list[Passage]:
    """The same few passages for each type at every update."""

    def first_of(label: str) -> Iterable[Passage]:
        ids = documents.find(held_out=False, marked=label, taught_until=revision, by_hash=True)
        return islice(passages_in(documents, ids, with_mark_of(label)), count)

    return list(take_turns([chain.from_iterable(map(first_of, labels))]))
