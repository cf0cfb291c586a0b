"""Sending the project's most useful text to Label Studio, with predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from cilner import InputError, OnProgress, Project, Stage, ignore_progress
from cilner.assist import Assistant
from cilner.documents import StoredDocument
from cilner.messages import Message, Remedy
from cilner.text import plural
from cilner_labelstudio.link import Visit, visiting
from cilner_labelstudio.server import Json, Server
from cilner_labelstudio.tasks import Ticket, to_prediction, version_name

TASKS_A_REQUEST = 250
MOST_PASSAGES_TO_RANK = 1000
INSTRUCTION_KEY, AUDIT_KEY = "mark_only", "audit"


@dataclass(frozen=True, slots=True)
class PushReport:
    tasks: int
    held_out: int
    """How many went without predictions, so that their marks can score the model fairly."""
    only: list[str] | None
    added: list[str]
    """The types that were added to the labeling config."""
    audit_waiting: int | None = None
    """After pushing an audit, how many of its passages are yet to be checked and pulled."""

    def summary(self) -> str:
        if self.audit_waiting is not None:
            return self._audit_summary(self.audit_waiting)
        if not self.tasks:
            return (
                "Nothing to push: all text is checked or in Label Studio already. Import more, or "
                "push annotated text again for a new type."
            )
        only = f", for {', '.join(self.only)} alone" if self.only else ""
        blind = f" Held out, and so without predictions: {self.held_out:,}." * bool(self.held_out)
        return f"Pushed {plural(self.tasks, 'task')}{only}.{blind}"

    def _audit_summary(self, waiting: int) -> str:
        if self.tasks:
            return (
                f"Pushed {plural(self.tasks, 'audit passage')}, without predictions. Annotators "
                f"mark every {', '.join(self.only or ())} in them, and submit those with none too."
            )
        if waiting:
            return (
                f"Nothing to push: Label Studio already has the {plural(waiting, 'audit passage')} "
                "still to be checked. Annotate them and pull, or ask for more than that."
            )
        return "Nothing to push: every passage that the audit can draw has been checked."


def push(
    project: Project,
    server: Server,
    *,
    count: int = 100,
    only: Sequence[str] | None = None,
    whole_documents: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> PushReport:
    """Sends text that nobody has checked, or with `only` any text not checked for those types.

    The server's own tasks say what is there already, so repeating a broken push doubles nothing.
    """
    wanted = types_named(project, only)
    with visiting(project, server) as visit:
        added = visit.offer(wanted or ())
        picker = _Picker(visit, wanted, whole_documents)
        picked = list(islice(picker.pick(count, on_progress), count))
        send(visit, picked, on_progress)
    return PushReport(len(picked), sum(ticket.held_out for _, ticket in picked), wanted, added)


def types_named(project: Project, names: Sequence[str] | None) -> list[str] | None:
    return [project.types[name].name for name in project.types.rejoin(names)] if names else None


def send(visit: Visit, picked: Sequence[tuple[str, Ticket]], on_progress: OnProgress) -> None:
    """Makes a task of each text, with predictions unless it is held out."""
    stage = Stage(on_progress, "Sending tasks", len(picked))
    for start in range(0, len(picked), TASKS_A_REQUEST):
        tasks = _to_tasks(visit, picked[start : start + TASKS_A_REQUEST])
        visit.server.add_tasks(visit.link.id, tasks)
        if predictions := [p for task in tasks for p in task.get("predictions", ())]:
            visit.server.show_version(visit.link.id, predictions[0]["model_version"])
        stage.advance(len(tasks))


class _Picker:
    def __init__(self, visit: Visit, only: list[str] | None, whole_documents: bool) -> None:
        self._visit, self._whole_documents = visit, whole_documents
        self._only = visit.names.labels_for(only) if only else None
        self._types = only or self._types_to_learn()
        self._taken = set(self._texts_there())

    def pick(self, count: int, on_progress: OnProgress) -> Iterator[tuple[str, Ticket]]:
        project = self._visit.project
        assistant = Assistant(project, self._types)
        if assistant.refit(on_progress=on_progress).ready:
            assistant.explore(min(3 * count, MOST_PASSAGES_TO_RANK), on_progress=on_progress)
        seen: set[tuple[int, int]] = set()
        while passages := assistant.queue(max(count, len(seen)), skip=seen):
            seen.update(passage.key for passage in passages)
            for passage in passages:
                stored = project.documents[passage.document_id]
                start, end = passage.start, passage.end
                if self._whole_documents:
                    start, end = 0, len(stored.text)
                if self._is_wanted(stored, start, end):
                    self._taken.add(text := stored.text[start:end])
                    is_audited = any(a < end and start < b for a, b in stored.held_passages)
                    yield text, Ticket(stored.id, start, stored.held_out or is_audited, self._only)

    def _is_wanted(self, stored: StoredDocument, start: int, end: int) -> bool:
        text = stored.text[start:end]
        if not text.strip() or text in self._taken or stored.text in self._taken:
            return False
        checks = stored.merged().checks or ()
        return bool(self._only) or not any(c.start < end and start < c.end for c in checks)

    def _texts_there(self) -> Iterator[str]:
        """For named types, a task that was annotated for others is no reason to hold text back."""
        visit = self._visit
        for task in visit.server.tasks(visit.link.id, "id,data,meta,total_annotations"):
            ticket = Ticket.of(task)
            if not self._only:
                covers = True
            elif ticket and ticket.only:
                covers = set(self._only) <= set(ticket.only)
            else:
                covers = not task["total_annotations"]
            if covers and (text := visit.config.text_of(task["data"])):
                yield text

    def _types_to_learn(self) -> list[str]:
        project = self._visit.project
        offered = [t.name for t in project.types.active() if self._visit.names.label_of(t.name)]
        if not offered:
            raise InputError(
                Message(
                    f"{self._visit.link.page} offers none of the project's types. Pull first, or ",
                    Remedy("connect again", "labelstudio connect"),
                    " to add them there.",
                )
            )
        learnt = accepted.types if (accepted := project.versions.accepted) else ()
        return [name for name in offered if name not in learnt] or offered


def _to_tasks(visit: Visit, picked: Sequence[tuple[str, Ticket]]) -> list[Json]:
    accepted = visit.project.versions.accepted
    guessed = [text for text, ticket in picked if accepted and not ticket.held_out]
    found = dict(zip(guessed, visit.project.predict(guessed) if guessed else (), strict=True))
    version = version_name(accepted.number if accepted else None, visit.project.rules.compile())
    tasks = []
    for text, ticket in picked:
        task: Json = {"data": visit.config.data_for(text), "meta": ticket.to_meta()}
        if ticket.only:
            task["data"][INSTRUCTION_KEY] = ", ".join(ticket.only)
        if ticket.audit:
            task["data"].setdefault(AUDIT_KEY, "yes")
        if text in found and not ticket.held_out:
            task["predictions"] = [
                to_prediction(text, found[text], version, visit.config, visit.names, ticket)
            ]
        tasks.append(task)
    return tasks
