"""Scoring a version on held-out documents or on files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee

from cilner.data import Check, Document, Span, whole_text
from cilner.documents.collection import Documents
from cilner.documents.types import fold
from cilner.drift.estimates import AuditReport
from cilner.drift.scoring import Evaluation, evaluate
from cilner.errors import InputError
from cilner.messages import Message, Remedy
from cilner.model.tagger import Tagger
from cilner.progress import OnProgress, Stage


def evaluate_held_out(
    tagger: Tagger,
    documents: Documents,
    audit: AuditReport,
    nested: bool,
    on_progress: OnProgress,
) -> Evaluation:
    """Documents that only an audit holds out are left to it, since they are no random sample."""
    ids = documents.find(held_out=True, audited=False, taught_after=0)
    if not (ids or audit.types):
        raise InputError(
            Message(
                "The project has no held-out marks to score on. Name a marked file, ",
                Remedy("import one", "import", {"test": True}),
                ", or ",
                Remedy("audit the corpus", "audit"),
                ".",
            )
        )
    held_out = (stored.merged() for stored in documents.read(ids))
    scored = _score(tagger, held_out, nested, Stage(on_progress, "Scoring", len(ids)))
    return replace(scored, audit=audit if audit.types else None)


def evaluate_files(
    tagger: Tagger,
    files: Sequence[Sequence[Document]],
    checked_for: Sequence[str] | None,
    nested: bool,
    on_progress: OnProgress,
) -> Evaluation:
    """Each file counts as checked for what an import would take it to be checked for."""
    documents = [d for file in files for d in _as_imported(file, checked_for, tagger.labels)]
    if not any(document.checks or document.undisputed for document in documents):
        raise InputError(
            "The file has no marks to score against. Name a marked file, or say with "
            "--checked-for which types it truly has none of."
        )
    return _score(tagger, documents, nested, Stage(on_progress, "Scoring", len(documents)))


def _score(tagger: Tagger, documents: Iterable[Document], nested: bool, stage: Stage) -> Evaluation:
    def pairs() -> Iterator[tuple[Document, list[Span]]]:
        marked, texts = tee(documents)
        predicted = tagger.predict((document.text for document in texts), nested=nested)
        for pair in zip(marked, predicted, strict=True):
            yield pair
            stage.advance()

    return evaluate(tagger.version, pairs(), tagger.labels, tagger.manifest.ancestors)


def _as_imported(
    file: Sequence[Document], checked_for: Sequence[str] | None, labels: Iterable[str]
) -> Iterator[Document]:
    spellings = {fold(label): label for label in labels}

    def spell(label: str) -> str:
        return spellings.get(fold(label), label)

    def respelt(spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(replace(span, label=spell(span.label)) for span in spans)

    found = {span.label for document in file for span in document.undisputed}
    for document in file:
        checks = document.checks
        if checks is None or (checks and checked_for is not None):
            checks = whole_text(document.text, found if checked_for is None else checked_for)
        yield Document(
            document.text,
            respelt(document.spans),
            tuple(Check(c.start, c.end, frozenset(map(spell, c.labels))) for c in checks),
            respelt(document.rejected),
            respelt(document.unsure),
        )
