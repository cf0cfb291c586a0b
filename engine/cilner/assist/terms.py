"""A type's name, description and example terms as provisional marks to start the queue on."""

import re
from collections.abc import Iterator
from itertools import islice

from cilner.assist.phrases import Phrase, PhraseMatcher, relax
from cilner.assist.streams import with_term
from cilner.assist.suggestions import is_settled
from cilner.assist.view import PassageRange
from cilner.data import Document, Span
from cilner.documents.types import EntityType
from cilner.progress import OnProgress, Stage
from cilner.project import Project
from cilner.text.passages import excerpt

MOST_TERMS = 20
PASSAGES_A_TERM = 2
DESCRIPTION_WORDS = 12

# An encoder reads a bare term badly. Within a sentence that names its type, it finds its kin.
_ENGLISH_FRAME = (
    "There is a report that says more about the {} ",
    ", which was well known at the time.",
)
_PLAIN_FRAME = "{}: ", "."


class TermExamples:
    """Remembers where each term was found, since a search may read every document."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._frame = _ENGLISH_FRAME if project.lang == "en" else _PLAIN_FRAME
        self._places: dict[str, list[PassageRange]] = {}

    def of(self, entity_type: EntityType, on_progress: OnProgress) -> Iterator[Document]:
        """Each term marked in a made-up sentence, and in a few of the project's passages."""
        terms = [term.strip() for term in entity_type.terms if term.strip()][:MOST_TERMS]
        opening, closing = self._frame
        opening = opening.format(_in_words(entity_type.name))
        stage = Stage(on_progress, "Looking for example terms", len(terms))
        for term in terms:
            span = Span(len(opening), len(opening) + len(term), entity_type.name)
            yield Document(opening + term + closing, (span,))
            yield from self._in_passages(term, entity_type.name)
            stage.advance()

    def of_name(self, entity_type: EntityType) -> Iterator[Document]:
        """The type's name and description, marked in made-up sentences.

        An encoder puts them near the entities that they describe.
        """
        opening, closing = self._frame
        opening, name = opening.format("").rstrip(" :") + " ", _in_words(entity_type.name)
        description = " ".join(entity_type.description.split()[:DESCRIPTION_WORDS]).rstrip(".")
        # The last word of a name such as "building-airport" says the most.
        phrases = name, name.rpartition(" ")[2], description[:1].lower() + description[1:]
        for phrase in filter(None, dict.fromkeys(phrases)):
            span = Span(len(opening), len(opening) + len(phrase), entity_type.name)
            yield Document(opening + phrase + closing, (span,))

    def _in_passages(self, term: str, label: str) -> Iterator[Document]:
        documents = self._project.documents
        if term not in self._places:
            self._places[term] = list(islice(with_term(documents, term), PASSAGES_A_TERM))
        matcher = PhraseMatcher([Phrase(relax(term), label, "term")])
        for place in self._places[term]:
            if (stored := documents.read_range(*place)) and not stored.held_out:
                said = excerpt(stored.merged(), place.start, place.end)
                spans = (Span(*match.span.key) for match in matcher.find(said.text))
                yield Document(said.text, tuple(s for s in spans if not is_settled(said, s, {})))


def _in_words(name: str) -> str:
    return re.sub(r"[-_\s]+", " ", name).strip().lower()
