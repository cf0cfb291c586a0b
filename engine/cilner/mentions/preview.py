"""What new rules would change in the project's documents, and which marks they contradict."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from cilner.data import Document, Span
from cilner.mentions.predictions import in_pages
from cilner.mentions.results import surroundings
from cilner.model.tagger import Tagger
from cilner.progress import OnProgress, Stage, ignore_progress
from cilner.rules.matching import Rule, RuleSet
from cilner.text.plural import plural

if TYPE_CHECKING:
    from cilner.project import Project

Effect = Literal["contradicted", "removed", "added"]

EXAMPLES_KEPT = 200
MOST_DOCUMENTS_TO_READ = 300
"""A preview runs the model on at most this many of the documents that it has not read."""


@dataclass(frozen=True, slots=True)
class Example:
    effect: Effect
    document_id: int
    label: str
    before: str
    text: str
    after: str
    note: str


@dataclass(slots=True)
class RulePreview:
    """The counts are complete. The examples are the first of each effect."""

    added: int = 0
    removed: int = 0
    contradicted: int = 0
    unread: int = 0
    """Documents with a phrase that the model has not read, so that `removed` may be too low."""
    examples: list[Example] = field(default_factory=list)

    def describe(self) -> str:
        words = (
            f"In the project's documents this adds {plural(self.added, 'prediction')}, removes "
            f"{self.removed:,}, and contradicts {plural(self.contradicted, 'mark')}."
        )
        if self.contradicted:
            words += " Marks stay as they are, and win in the list of mentions."
        if self.unread:
            words += f" The model has not read {self.unread:,} of the documents concerned."
        return words

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def note(self, effect: Effect, document_id: int, text: str, span: Span, why: str = "") -> None:
        setattr(self, effect, count := getattr(self, effect) + 1)
        if count <= EXAMPLES_KEPT:
            before, after = surroundings(text, span.start, span.end)
            words = text[span.start : span.end]
            self.examples.append(
                Example(effect, document_id, span.label, before, words, after, why)
            )


def preview_rules(
    project: "Project",
    rules: Iterable[Rule],
    on_progress: OnProgress = ignore_progress,
    *,
    load_tagger: Callable[[int], Tagger] | None = None,
) -> RulePreview:
    """Saves no rule. The examples of contradicted marks come first.

    `load_tagger` gives a version without rules, for a caller that keeps some loaded.
    """
    new = RuleSet(project.rules.validate(rules))
    old, both = project.rules.compile(), RuleSet([*project.rules, *new.rules])
    concerned = project.rules.documents_matching(new)
    preview, accepted = RulePreview(), project.versions.accepted
    if accepted:
        unread = sorted(set(concerned).intersection(project.predictions.missing()))
        to_read = unread[:MOST_DOCUMENTS_TO_READ]
        tagger = load_tagger(accepted.number) if load_tagger and to_read else None
        project.predictions.run(
            accepted.number, document_ids=to_read, tagger=tagger, on_progress=on_progress
        )
        preview.unread = len(unread) - len(to_read)
    decoder = project.predictions.decoder(both)
    stage = Stage(on_progress, "Trying the rules", len(concerned))
    for page in in_pages(concerned):
        read = project.predictions.read(document_ids=page, rules=False) if accepted else ()
        guesses = {prediction.document_id: prediction.candidates for prediction in read}
        for stored in project.documents.read(page):
            text, candidates = stored.text, guesses.get(stored.id, [])
            before, after = (
                {Span(*span.key) for span in decoder.decode(each.apply(text, candidates))}
                for each in (old, both)
            )
            for span in sorted(before ^ after):
                preview.note("added" if span in after else "removed", stored.id, text, span)
            for span, why in _contradictions(stored.merged(), new):
                preview.note("contradicted", stored.id, text, span, why)
        stage.advance(len(page))
    preview.examples.sort(key=lambda example: example.effect != "contradicted")
    return preview


def _contradictions(document: Document, rules: RuleSet) -> Iterator[tuple[Span, str]]:
    """The marks that a "never" phrase covers, and "always" phrases that people saw otherwise."""
    marks = set(document.spans)
    kept = {Span(*span.key) for span in rules.apply(document.text, document.spans)}
    yield from ((mark, f"Marked {mark.label}") for mark in document.spans if mark not in kept)
    for span in sorted(kept - marks):
        if span in document.rejected:
            yield span, f"Rejected as {span.label}"
        elif other := next((mark for mark in document.spans if mark.overlaps(span)), None):
            yield span, f"Marked {other.label}: {document.text[other.start : other.end]}"
        elif document.is_checked(span) and not document.is_unsure(span):
            yield span, f"Checked for {span.label}, and left unmarked"
