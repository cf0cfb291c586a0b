"""Suggestions from known phrases, and the choice among all suggestions for a passage."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from cilner.assist.marks import newest_documents
from cilner.assist.phrases import Phrase, PhraseMatcher, Spelling, opens_a_sentence, relax, spell
from cilner.assist.results import Suggestion
from cilner.assist.view import View
from cilner.data import Document, Span
from cilner.model.decode import Ancestors
from cilner.rules import RuleSet

DOCUMENTS_A_TYPE = 500
WATCHED_FOR_UNDO = 20

Votes = Counter[tuple[Spelling, str]]


class Glossary:
    """The types' example terms, and the phrases that people have marked or rejected lately."""

    def __init__(self, view: View, passed_over: Votes | None = None) -> None:
        self._view = view
        self._passed_over = passed_over or Counter()
        self._phrases: dict[int, list[Phrase]] = {}
        self._votes: dict[int, Votes] = {}
        sources = [*(newest_documents(view, marked=x) for x in view.labels), newest_documents(view)]
        newest_first = dict.fromkeys(i for ids in sources for i in islice(ids, DOCUMENTS_A_TYPE))
        self._read(reversed(newest_first))

    def follow(self, view: View) -> "Glossary":
        """This glossary with the edits made since, or a new one if more than marks has changed."""
        if view is self._view:
            return self
        edited = view.project.documents.find(
            taught_after=self._view.revision, limit=DOCUMENTS_A_TYPE
        )
        # An undo or a removal leaves no entry to find, so a change that shows none reads all again.
        if view.types != self._view.types or len(edited) in (0, DOCUMENTS_A_TYPE):
            return Glossary(view, self._passed_over)
        self._view = view
        self._read(dict.fromkeys([*list(self._votes)[-WATCHED_FOR_UNDO:], *edited]))
        return self

    def find(self, text: str) -> Iterator[Suggestion]:
        """Known phrases, but for those rejected or left unmarked more often than marked."""
        for match in self._matcher.find(text):
            key = spell(text[match.span.start : match.span.end]), match.span.label
            if self._balance[key] + (match.origin == "term") >= self._passed_over[key]:
                yield match

    def count_passed_over(self, passages: Iterable[Document]) -> None:
        """Notes where a known phrase was left unmarked in checked text. This is slow."""
        for said in passages:
            matches = {Span(*match.span.key) for match in self._matcher.find(said.text)}
            spoken = (*said.spans, *said.rejected, *said.unsure)
            unmarked = (
                s for s in matches if said.is_checked(s) and not any(map(s.overlaps, spoken))
            )
            self._passed_over += _count(said.text, unmarked)

    def _read(self, document_ids: Iterable[int]) -> None:
        wanted, labels = list(document_ids), self._view.labels
        for document_id in wanted:
            self._phrases.pop(document_id, None)
            self._votes.pop(document_id, None)
        for stored in (s for s in self._view.project.documents.read(wanted) if not s.held_out):
            said = stored.merged()
            marks = [span for span in said.undisputed if span.label in labels]
            rejected = [span for span in said.rejected if span.label in labels]
            if marks or rejected:
                self._phrases[stored.id] = [_phrase(said.text, span) for span in marks]
                self._votes[stored.id] = _count(said.text, marks)
                self._votes[stored.id].subtract(_count(said.text, rejected))
        self._balance: Votes = Counter()
        for votes in self._votes.values():
            self._balance.update(votes)
        marked = dict.fromkeys(phrase for phrases in self._phrases.values() for phrase in phrases)
        self._matcher = PhraseMatcher([*terms_of(self._view), *marked])


def terms_of(view: View) -> list[Phrase]:
    return [Phrase(relax(term), t.name, "term") for t in view.types for term in t.terms]


def under_rules(
    text: str, offered: Sequence[Suggestion], rules: RuleSet, labels: Collection[str]
) -> list[Suggestion]:
    """Without what a "never" rule bars, and with each "always" phrase of the types as a term."""
    origins = {own.span: own.origin for own in reversed(offered)}
    ruled = rules.apply(text, [own.span for own in offered])
    return [
        Suggestion(Span(*span.key, span.score), origins.get(span, "term"))
        for span in ruled
        if span.label in labels
    ]


def choose(
    said: Document, candidates: Iterable[Suggestion], ancestors: Ancestors
) -> list[Suggestion]:
    """Those that people have not settled. Of two that overlap, the longer wins, then the surer."""
    chosen: list[Suggestion] = []
    covered: set[int] = set()
    for candidate in sorted(candidates, key=_by_preference):
        characters = range(candidate.span.start, candidate.span.end)
        if covered.isdisjoint(characters) and not is_settled(said, candidate.span, ancestors):
            chosen.append(candidate)
            covered.update(characters)
    return sorted(chosen, key=lambda suggestion: suggestion.span)


def is_settled(said: Document, span: Span, ancestors: Ancestors) -> bool:
    """A span may lie inside or around a mark of another type, or narrow one to a kind of it."""

    def rules_out(mark: Span) -> bool:
        if span.label in (mark.label, *ancestors.get(mark.label, ())):
            return True
        if (mark.start, mark.end) == (span.start, span.end):
            return mark.label not in ancestors.get(span.label, ())
        return (mark.start - span.start) * (mark.end - span.end) > 0

    return (
        Span(*span.key) in said.rejected
        or any(rules_out(mark) for mark in said.spans if mark.overlaps(span))
        or (said.is_checked(span) and not said.is_unsure(span))
    )


def _by_preference(suggestion: Suggestion) -> tuple[int, bool, float]:
    span = suggestion.span
    return span.start - span.end, suggestion.origin == "learner", -(span.score or 0)


def _phrase(text: str, span: Span) -> Phrase:
    words = text[span.start : span.end]
    return Phrase(
        relax(words) if opens_a_sentence(text, span.start) else words, span.label, "marked"
    )


def _count(text: str, spans: Iterable[Span]) -> Votes:
    return Counter((spell(text[span.start : span.end]), span.label) for span in spans)
