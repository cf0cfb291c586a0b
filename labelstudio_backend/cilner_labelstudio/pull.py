"""Bringing Label Studio's tasks and annotations into the project.

A pull fetches everything first, and then stores it in one transaction with its ledger. So a pull
that fails changes no document, and the next one starts where the last good one ended.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from cilner import Check, Document, InputError, OnProgress, Project, Span, ignore_progress
from cilner.documents import Removal
from cilner.formats import Note
from cilner.messages import Flag, Message, Remedy
from cilner.text import plural
from cilner_labelstudio.download import Download
from cilner_labelstudio.history import FIRST_USE, Answer, History, UnknownHistoryError
from cilner_labelstudio.ledger import Ledger
from cilner_labelstudio.link import Visit, visiting
from cilner_labelstudio.renaming import Renames, follow
from cilner_labelstudio.server import Json, Server
from cilner_labelstudio.tasks import Annotation, Ticket, submitted

# A change is dated a little before it is committed, so each pull reaches back this far.
OVERLAP_SECONDS = 5


@dataclass(slots=True)
class PullReport:
    source: str
    tasks: int = 0
    """How many were fetched."""
    new_documents: int = 0
    held_out: int = 0
    new_annotations: int = 0
    checked_for: dict[str, int] = field(default_factory=dict)
    """How many of the new annotations count as checked for each list of types."""
    history: int = 0
    """How many of the new annotations were imported, or are older than the connection."""
    deleted_tasks: int = 0
    deleted_annotations: int = 0
    changed: bool = False
    conflicts: int = 0
    """How many of the project's documents have marks that their sources disagree on."""
    new_types: tuple[str, ...] = ()
    relearn: list[str] = field(default_factory=list)
    """Types that the accepted version learnt from annotations since edited or deleted."""
    notes: list[Note] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    """The labels that were renamed in Label Studio since the last pull, with their new names."""
    remarks: list[str] = field(default_factory=list)
    """What became of renamed labels and former names, and how far the audit has come."""
    audited: int = 0
    """How many of the new annotations are on an audit's passages."""

    def summary(self) -> str:
        if not self.changed:
            return "Nothing new in Label Studio."
        annotations = plural(self.new_annotations, "new annotation")
        withdrawn = (
            f" Deleted there: {plural(self.deleted_tasks, 'task')} and "
            f"{plural(self.deleted_annotations, 'annotation')}."
        )
        return (
            f"Pulled {plural(self.tasks, 'task')}: {annotations} and "
            f"{plural(self.new_documents, 'new document')} ({self.held_out:,} held out)."
        ) + withdrawn * bool(self.deleted_tasks or self.deleted_annotations)


def pull(
    project: Project,
    server: Server,
    *,
    checked_for: Answer | None = None,
    unattended: bool = False,
    snapshot: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> PullReport:
    """`checked_for` speaks for the history if this pull meets any, else for all that is new.

    History raises `UnknownHistoryError` if nothing speaks for it, or if the pull is `unattended`.
    """
    with visiting(project, server) as visit, tempfile.TemporaryFile(dir=project.path) as file:
        ledger, started = Ledger(visit), server.now()
        download = Download(visit, file, on_progress)
        if snapshot:
            download.fetch_snapshot()
        else:
            download.fetch_pages(ledger.since)
        download.reconcile(ledger.tasks)
        probed = download.look_up({probe.task for probe in ledger.probes})
        renames = ledger.probes.read_again(probed, visit.config)
        if not snapshot and (renames.changed or not ledger.probes.are_complete):
            download.fetch_pages(None)
        for old, new in renames.changed.items():
            if renames.sources_of(new) == {old} and new not in renames.new_names:
                visit.timeline.inherit(old, new)

        reader = _Reader(visit, ledger, renames)
        history = reader.survey(download)
        if history.annotations and (checked_for is None or unattended):
            raise UnknownHistoryError(history)
        with project.transaction():
            reader.report.remarks += follow(visit, renames)
            reader.take(checked_for)
            reader.store(download, on_progress)
            ledger.save(started - OVERLAP_SECONDS)
            visit.save()
    if reader.report.changed:
        reader.report.conflicts = sum(1 for _ in project.documents.in_conflict())
    if reader.report.audited:
        reader.report.remarks.append(_audit_progress(project))
    return reader.report


def _audit_progress(project: Project) -> Message:
    drawn, waiting = len(project.audit.passages()), len(project.audit.waiting())
    return Message(
        f"The audit has {drawn - waiting:,} of {plural(drawn, 'passage')} checked. ",
        Remedy("See the estimates", "audit"),
        ".",
    )


class _Reader:
    def __init__(self, visit: Visit, ledger: Ledger, renames: Renames) -> None:
        self._visit, self._ledger, self._renames = visit, ledger, renames
        self._labels_read: set[str] = set()
        self._history = History()
        self._imported_labels: set[str] = set()
        self._told: frozenset[str] | None = None
        self._emptied: list[int] = []
        self.report = PullReport(visit.link.source, renamed=renames.changed)

    def survey(self, download: Download) -> History:
        """Dates the labels by their marks, and finds the annotations that cannot be dated."""
        for task in download:
            ticket = Ticket.of(task)
            self._ledger.probes.add_from(task, self._visit.config)
            for annotation in submitted(task, self._visit.config):
                labels = list(annotation.labels())
                self._labels_read.update(label for label, _ in labels)
                if annotation.is_imported:
                    self._imported_labels.update(label for label, _ in labels)
                else:
                    # Marks that a task asked for do not show that other tasks get them too.
                    was_asked = bool(ticket and ticket.only)
                    for label, by_hand in labels:
                        self._visit.timeline.witness(
                            label, annotation.saved_at, by_hand=by_hand and not was_asked
                        )
                is_new = annotation.key not in self._ledger.tasks.get(task["id"], ())
                if is_new and self._is_history(annotation, ticket):
                    self._history.add([label for label, _ in labels], annotation.saved_at)
        return self._history

    def take(self, answer: Answer | None) -> None:
        if answer is not None and answer != FIRST_USE:
            offered = [*self._history.marks, *(label.name for label in self._visit.config.labels)]
            typed = self._visit.project.types.rejoin(answer, offered)
            self._told = frozenset(map(self._label_called, typed))

    def store(self, download: Download, on_progress: OnProgress) -> None:
        project, report = self._visit.project, self.report
        revision = project.revision
        removals: list[Removal | None] = []
        if len(download):
            imported = project.import_documents(
                report.source,
                (document for task in download for document in self._read(task)),
                kind="labelstudio",
                on_note=report.notes.append,
                on_progress=on_progress,
            )
            report.new_documents, report.held_out = imported.new_documents, imported.held_out
            report.new_types = imported.new_types
            removals.append(imported.replaced)
        for task in download.deleted & self._ledger.tasks.keys():
            report.deleted_tasks += 1
            report.deleted_annotations += len(self._ledger.tasks.pop(task))
        if self._ledger.has_source and (gone := [*download.deleted, *self._emptied]):
            removals.append(project.remove(report.source, refs=list(map(_ref, gone))))
        report.tasks, report.history = len(download), self._history.annotations
        report.relearn = sorted({name for r in removals if r for name in r.learnt})
        report.changed = project.revision != revision or bool(report.renamed)
        names = self._visit.names
        report.remarks += [
            f"The label {label} was read as the type {names.current_type(label)}."
            for label in sorted(self._labels_read)
            if report.changed and names.is_mapped(label)
        ]

    def _read(self, task: Json) -> list[Document]:
        """A document for each annotation. Their shared `ref` replaces the task's old ones."""
        config, names, notes = self._visit.config, self._visit.names, self.report.notes
        ticket, place = Ticket.of(task), f"Task {task['id']}"
        annotations = submitted(task, config)
        checked = self._enter(task["id"], annotations, ticket)
        text = config.text_of(task["data"])
        documents = []
        if text is None:
            notes.append(Note(place, "skipped", f"it has no text under '{config.data_key}'"))
        elif text.strip():
            for annotation in annotations:
                where = f"{place}, annotation {annotation.fields['id']}"
                try:
                    labels = checked[annotation.key]
                    documents.append(
                        annotation.to_document(text, labels, names, where, notes.append)
                    )
                except InputError as error:
                    notes.append(Note(where, "skipped", str(error).removeprefix(f"{where}: ")))
            documents = list(self._place(task, text, ticket, documents))
        if not documents:
            self._emptied.append(task["id"])
        return [replace(document, ref=_ref(task["id"])) for document in documents]

    def _place(
        self, task: Json, text: str, ticket: Ticket | None, documents: list[Document]
    ) -> Iterator[Document]:
        """Marks on a pushed passage go back into its document. Any other task is a document."""
        if ticket and (whole := self._text_around(ticket, text)):
            yield from (_moved_into(whole, ticket.start, document) for document in documents)
            return
        text_keys = self._visit.config.data_key, "$undefined$"
        meta = {key: value for key, value in task["data"].items() if key not in text_keys}
        if task["meta"]:
            meta["task_meta"] = task["meta"]
        # A task with no annotation comes too: it is text to measure drift on, or to hold out.
        for document in documents or [Document(text, checks=())]:
            yield replace(document, id=task["id"], meta=meta or None)

    def _text_around(self, ticket: Ticket, passage: str) -> str | None:
        with suppress(InputError):
            whole = self._visit.project.documents[ticket.document].text
            if ticket.start >= 0 and whole.startswith(passage, ticket.start):
                return whole
        return None

    def _enter(
        self, task: int, annotations: Sequence[Annotation], ticket: Ticket | None
    ) -> dict[str, frozenset[str]]:
        earlier, report = self._ledger.tasks.get(task, {}), self.report
        checked = self._ledger.tasks[task] = {}
        for annotation in annotations:
            known = earlier.pop(annotation.key, None)
            labels = self._checked_for(annotation, ticket) if known is None else known
            if report.renamed:
                # A new annotation may have been made after the rename.
                kept = labels.difference(report.renamed) if known is None else ()
                labels = self._renames.carry(labels, self._visit.timeline).union(kept)
            if known is None:
                types = (
                    ", ".join(sorted({*map(self._visit.names.current_type, labels)})) or "no type"
                )
                report.checked_for[types] = report.checked_for.get(types, 0) + 1
                report.new_annotations += 1
                report.audited += bool(ticket and ticket.audit)
            checked[annotation.key] = labels
        report.deleted_annotations += len(earlier)
        return checked

    def _checked_for(self, annotation: Annotation, ticket: Ticket | None) -> frozenset[str]:
        timeline = self._visit.timeline
        if ticket and ticket.only:
            return frozenset(ticket.only)
        is_spoken_for = self._is_history(annotation, ticket) or not self._history.annotations
        if self._told is not None and is_spoken_for:
            made_at = annotation.made_at
            return frozenset(name for name in self._told if timeline.could_have_used(name, made_at))
        if annotation.is_imported:
            return frozenset(self._imported_labels)
        return timeline.checked_for(annotation.made_at)

    def _is_history(self, annotation: Annotation, ticket: Ticket | None) -> bool:
        is_old = self._visit.timeline.is_before_first_look(annotation.made_at)
        return (is_old or annotation.is_imported) and not (ticket and ticket.only)

    def _label_called(self, typed: str) -> str:
        if label := self._visit.names.find(typed) or (typed in self._history.marks and typed):
            return label
        offered = ", ".join(label.name for label in self._visit.config.labels)
        raise InputError(
            Message(
                Flag("checked_for", typed),
                f": {self._visit.link.page} has no label '{typed}'. Use any of {offered}.",
            )
        )


def _ref(task: int) -> str:
    return f"task {task}"


def _moved_into(whole: str, offset: int, passage: Document) -> Document:
    def moved(spans: Sequence[Span]) -> tuple[Span, ...]:
        return tuple(replace(s, start=s.start + offset, end=s.end + offset) for s in spans)

    checks = tuple(Check(c.start + offset, c.end + offset, c.labels) for c in passage.checks or ())
    return replace(
        passage, text=whole, spans=moved(passage.spans), unsure=moved(passage.unsure), checks=checks
    )
