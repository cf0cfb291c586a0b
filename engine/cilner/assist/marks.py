"""Bounded readings of what people have said about the types, the newest first."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from cilner.assist.view import View
from cilner.data import Document, Span
from cilner.documents.sampling import Passage, passages_in, take_turns, up_to, with_mark_of
from cilner.model.decode import Ancestors, find_ancestors

MOST_CHARACTERS = 250_000
MOST_DOCUMENTS = 2_000


def newest_documents(
    view: View, *, held_out: bool = False, marked: str | None = None, checked_for: str | None = None
) -> Iterator[int]:
    """Documents that people have worked on, roughly by how lately they did."""
    seen: set[int] = set()
    reach = 1
    while reach // 16 <= view.revision:
        reach *= 16
        found = view.project.documents.find(
            held_out=held_out,
            marked=marked,
            checked_for=checked_for,
            taught_after=view.revision - reach,
            by_hash=True,
            limit=MOST_DOCUMENTS,
        )
        yield from islice((i for i in found if i not in seen), max(MOST_DOCUMENTS - len(seen), 0))
        seen.update(found)
        if reach > view.revision:
            return


def passages_to_learn_from(view: View) -> list[Passage]:
    """Passages with a mark, rejection or check of the types. None is held out."""
    documents, labels = view.project.documents, set(view.labels)
    ancestors = find_ancestors(view.parents)
    kinds = [name for name, above in ancestors.items() if labels & {name, *above}]

    def rejects(document: Document) -> bool:
        return any(span.label in labels for span in document.rejected)

    streams = [
        *(passages_in(documents, newest_documents(view, marked=x), with_mark_of(x)) for x in kinds),
        passages_in(documents, newest_documents(view), rejects),
        *(_checked_passages(view, label, held_out=False) for label in view.labels),
    ]
    return [_with_parents(p, ancestors) for p in up_to(MOST_CHARACTERS, take_turns(streams))]


def passages_to_score_on(view: View) -> list[Passage]:
    """Held-out passages that were checked for any of the types."""
    streams = [_checked_passages(view, label, held_out=True) for label in view.labels]
    ancestors = find_ancestors(view.parents)
    return [_with_parents(p, ancestors) for p in up_to(MOST_CHARACTERS, take_turns(streams))]


def _checked_passages(view: View, label: str, *, held_out: bool) -> Iterator[Passage]:
    document_ids = newest_documents(view, held_out=held_out, checked_for=label)
    return passages_in(
        view.project.documents, document_ids, lambda said: bool(said.checked_ranges(label))
    )


def _with_parents(passage: Passage, ancestors: Ancestors) -> Passage:
    """A mark of a politician is one of a person too."""
    said = passage.content
    implied = {
        Span(span.start, span.end, label)
        for span in said.undisputed
        for label in ancestors.get(span.label, ())
    }
    if not implied:
        return passage
    return replace(passage, content=replace(said, spans=tuple(sorted({*said.spans, *implied}))))
