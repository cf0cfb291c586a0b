"""Sending an audit's passages to Label Studio. An ordinary pull brings their checks back."""

from collections.abc import Sequence

from cilner import OnProgress, Project, ignore_progress
from cilner.audit import AuditPassage
from cilner_labelstudio.ledger import Ledger
from cilner_labelstudio.link import Visit, visiting
from cilner_labelstudio.push import PushReport, send, types_named
from cilner_labelstudio.server import Server
from cilner_labelstudio.tasks import Ticket


def push_audit(
    project: Project,
    server: Server,
    *,
    count: int = 100,
    only: Sequence[str] | None = None,
    on_progress: OnProgress = ignore_progress,
) -> PushReport:
    """Sends the drawn passages that wait. If all are there already, it draws until `count` wait.

    They go in the order of the draw, and without predictions, which would sway the annotator.
    """
    wanted = types_named(project, only)
    with visiting(project, server) as visit:
        asked = _asked_there(visit)

        def unsent(passages: Sequence[AuditPassage]) -> list[AuditPassage]:
            return [
                passage
                for passage in passages
                if not asked.get((passage.document_id, passage.start), set()) >= {*passage.types}
            ][:count]

        waiting = project.audit.waiting(wanted)
        if not (passages := unsent(waiting)):
            types = wanted or _types_of(waiting)
            version = _version_with(project, types)
            drawn = project.audit.draw(types, count, version=version, on_progress=on_progress)
            passages = unsent(drawn)
        types = _types_of(passages)
        added = visit.offer(types)
        texts = {d.id: d.text for d in project.documents.read({p.document_id for p in passages})}
        tickets = [
            (
                texts[p.document_id][p.start : p.end],
                Ticket(p.document_id, p.start, True, visit.names.labels_for(p.types), audit=True),
            )
            for p in passages
        ]
        send(visit, tickets, on_progress)
    still_waiting = len(project.audit.waiting(wanted))
    return PushReport(len(tickets), len(tickets), types or wanted, added, still_waiting)


def _asked_there(visit: Visit) -> dict[tuple[int, int], set[str]]:
    """The types that open audit tasks ask for, by their passage's document and start.

    A task whose annotations were all pulled is closed. Its passage may need checking again.
    """
    pulled = Ledger(visit).tasks
    asked: dict[tuple[int, int], set[str]] = {}
    for task in visit.server.tasks(visit.link.id, "id,meta,total_annotations"):
        ticket = Ticket.of(task)
        is_closed = 0 < task["total_annotations"] <= len(pulled.get(task["id"], ()))
        if ticket and ticket.audit and not is_closed:
            types = map(visit.names.current_type, ticket.only or ())
            asked.setdefault((ticket.document, ticket.start), set()).update(types)
    return asked


def _types_of(passages: Sequence[AuditPassage]) -> list[str]:
    return list(dict.fromkeys(name for passage in passages for name in passage.types))


def _version_with(project: Project, types: Sequence[str]) -> int | None:
    """The audit's usual version, unless only a candidate has these types."""
    accepted = project.versions.accepted
    is_usual = not accepted or {*types} <= {*accepted.types}
    return None if is_usual else project.versions.newest().number
