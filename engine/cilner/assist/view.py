"""The project as the assistant sees it: a set of types, and what is left to check."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from cilner.data import Document, Span
from cilner.documents.types import EntityType
from cilner.project import Project

CACHED_PLACES = 10_000

State = Literal["open", "held out", "finished"]


class PassageRange(NamedTuple):
    document_id: int
    start: int
    end: int


class View:
    """Good until the project's revision or types change. Make another then."""

    def __init__(self, project: Project, type_ids: Iterable[int]) -> None:
        self.project = project
        self.revision = project.revision
        active = {entity_type.id: entity_type for entity_type in project.types.active()}
        self.types: tuple[EntityType, ...] = tuple(active[i] for i in type_ids if i in active)
        self.labels = tuple(entity_type.name for entity_type in self.types)
        self.parents = {entity_type.name: entity_type.parent for entity_type in active.values()}
        self.state_of = lru_cache(CACHED_PLACES)(self._look_afresh)

    def shows_the_same_as(self, other: "View") -> bool:
        mine = self.revision, self.types, self.parents
        return mine == (other.revision, other.types, other.parents)

    def _look_afresh(self, place: PassageRange) -> State:
        stored = self.project.documents.read_range(*place)
        if not stored or not is_open(stored.merged(), place.start, place.end, self.labels):
            return "finished"
        return "held out" if stored.held_out else "open"


def is_open(document: Document, start: int, end: int, labels: Iterable[str]) -> bool:
    """Whether a range has text that is still to be checked for one of the types."""
    text = document.text[start:end]
    first, last = end - len(text.lstrip()), start + len(text.rstrip())
    return first < last and not all(document.is_checked(Span(first, last, x)) for x in labels)
