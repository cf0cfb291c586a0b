"""What an update is asked to do, and all that it reads from the project to do it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cilner.data import Document
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.reshaping import Reshaping
from cilner.documents.sampling import Passage
from cilner.documents.types import EntityType, Types
from cilner.documents.undoing import TypeChanges
from cilner.drift.sample import draw_sample
from cilner.errors import InputError, NothingToLearnError
from cilner.messages import Flag, Message, Remedy
from cilner.model.bundle import Bundle, Manifest
from cilner.model.tagger import NO_FAMILY
from cilner.progress import OnProgress
from cilner.train.methods import USUAL_EXEMPLARS, Method, find_method, methods_of
from cilner.train.settings import Value, either
from cilner.update.correcting import Evidence, find_evidence
from cilner.update.exemplars import Exemplar, pick_exemplars, recall_exemplars
from cilner.update.material import Material, Memory, count_marks, gather, parse_memory
from cilner.update.merged import PartialChecks, complete_checks, find_partial_checks
from cilner.update.pending import Backlog, find_backlog
from cilner.update.queued import count_editor_checks
from cilner.update.readiness import (
    READ_ALL,
    THIN_MARKS,
    lack_of_checks,
    lack_of_context,
    lack_of_marks,
    warn_unchecked,
)
from cilner.update.withdrawn import count_withdrawn, find_relearnable, warn_withdrawn
from cilner.versions.history import Version, Versions, removed_type
from cilner.versions.records import count_entries


@dataclass(frozen=True, slots=True)
class UpdateSettings:
    method: Method
    memory: Memory
    relearn: Collection[str]
    seed: int
    device: str | None

    @classmethod
    def parse(
        cls,
        method: str,
        memory: str | int | None,
        relearn: Collection[str],
        without: Collection[str],
        seed: int,
        device: str | None,
        settings: Mapping[str, Value] | None = None,
    ) -> "UpdateSettings":
        chosen = find_method(method).without(without).with_settings(settings or {})
        amount = parse_memory(chosen.usual_memory if memory is None else memory)
        if not chosen.can_use(amount):
            raise InputError(
                f"--memory {memory}: the method '{method}' {_describe_memory(chosen)}. "
                "Leave --memory out, or use the default method."
            )
        return cls(chosen, amount, relearn, seed, device)


def _describe_memory(method: Method) -> str:
    if not method.replays:
        return "reads no earlier text"
    words = {"exemplars": f"a number of exemplars a type, such as {USUAL_EXEMPLARS}"}
    return f"takes only {either(words.get(kind, kind) for kind in method.memories)}"


@dataclass(frozen=True, slots=True)
class Plan:
    """All that an update reads from the project, taken at one revision."""

    revision: int
    parent: Version | None
    bundle: Bundle | None
    types: Sequence[EntityType]
    """One for each row of the candidate."""
    type_ids: Mapping[str, int]
    relearn: Sequence[str]
    material: Material
    sample: Sequence[Passage]
    exemplars: Sequence[Exemplar]
    """Of old and new types, for a method that picks its own."""
    backlog: Backlog
    waiting: Mapping[str, Message]
    """The types that are not ready to be learnt afresh, and why. Nothing is read of them."""
    partial_checks: PartialChecks
    entries: int
    """How many the project had."""
    withdrawn: Mapping[str, int]
    """By type, how many withdrawn marks and checks the candidate will still have learnt from."""
    queued: Mapping[str, int] = field(default_factory=dict)
    """By type, how many training passages were checked in the editor."""
    evidence: Evidence | None = None
    """For the adopted model, if its corrections must change."""

    @property
    def trains(self) -> bool:
        """Whether cilner's own model has anything to learn."""
        learnt = {t.name for t in self.types if not t.retired}.difference(self.adopted)
        return bool(self.afresh or self.material.spoken_of & learnt)

    @property
    def withdrawn_warnings(self) -> list[Message]:
        kept = [t.name for t in self.types if not t.retired and t.name not in self.waiting]
        return [warn_withdrawn(n, self.withdrawn[n]) for n in kept if n in self.withdrawn]

    @property
    def afresh(self) -> list[str]:
        """The types that are learnt from nothing: old ones, then new ones."""
        inherited = len(self.bundle.manifest.rows) if self.bundle else 0
        return [*self.relearn, *(t.name for t in self.types[inherited:])]

    @property
    def adopted(self) -> dict[str, str]:
        """The types that an adopted model will go on answering for, with its label for each."""
        rows = self.bundle.manifest.rows if self.bundle else ()
        return {r.name: r.adopted for r in rows if r.adopted and r.name not in self.relearn}


def make_plan(database: Database, settings: UpdateSettings) -> Plan:
    """A type that is not ready to be learnt afresh is kept as it is, if there is more to learn."""
    plan = _draft(database, settings, {})
    if unready := _find_unready(database, settings, plan):
        asked = _asked_to_relearn(database, settings)
        for name, reason in unready.items():
            if name in asked or not settings.method.continues or _is_newly_merged(database, name):
                raise NothingToLearnError(reason)
        plan = _draft(database, settings, unready)
    plan = _with_evidence(database, settings, plan)
    active = {t.name for t in plan.types if not t.retired}
    if not (plan.afresh or plan.evidence or plan.material.spoken_of & active):
        raise NothingToLearnError(
            Message.joined([*unready.values(), *plan.withdrawn_warnings])
            or _nothing_to_learn(database, plan.parent)
        )
    is_narrowed = settings.memory != "all" and "all" in settings.method.memories
    if is_narrowed and plan.trains and not plan.afresh:
        stored = Documents(database).count_marks(held_out=False, of=active)
        if lack := lack_of_context(plan.material, stored):
            raise NothingToLearnError(lack)
    return _complete(database, settings, plan)


def _with_evidence(database: Database, settings: UpdateSettings, plan: Plan) -> Plan:
    """To relearn an adopted type is to fit its corrections afresh. The model itself stays."""
    if not (plan.parent and plan.adopted):
        return plan
    asked = [name for name in _asked_to_relearn(database, settings) if name in plan.adopted]
    if asked and settings.memory != "all":
        raise NothingToLearnError(
            Message(
                Flag("relearn", asked),
                ": an adopted type's corrections are fitted afresh to all its marks, so ",
                READ_ALL,
                ".",
            )
        )
    evidence = find_evidence(
        database, plan.parent, plan.adopted, settings.memory, forced=any(asked)
    )
    if asked and not (evidence or plan.trains):
        raise NothingToLearnError(
            Message(
                Flag("relearn", asked),
                ": the adopted model finds that, and no training text corrects it yet. ",
                Remedy("Correct some passages", "annotate", {"types": asked}),
                ", and update.",
            )
        )
    forgotten = plan.adopted if settings.memory == "all" else ()
    withdrawn = {name: count for name, count in plan.withdrawn.items() if name not in forgotten}
    plan = replace(plan, evidence=evidence, withdrawn=withdrawn)
    if not plan.trains:
        plan.material.earlier_ids.clear()
    plan.material.earlier_ids.update(evidence.replayed if evidence else ())
    return plan


def _asked_to_relearn(database: Database, settings: UpdateSettings) -> list[str]:
    return [Types(database)[name].name for name in settings.relearn]


def _draft(database: Database, settings: UpdateSettings, waiting: Mapping[str, Message]) -> Plan:
    """The plan without its sample, its new exemplars and its `queued` counts."""
    versions, documents, types = Versions(database), Documents(database), Types(database)
    method, memory = settings.method, settings.memory
    parent, backlog = versions.accepted, find_backlog(database)
    bundle = versions.bundle(parent) if parent else None
    if bundle and method.continues:
        _check_family(method, bundle.manifest)
    rows = bundle.manifest.rows if bundle else ()
    old = [types.find(row.name) or removed_type(row.type_id) for row in rows]
    known = [t.name for t in old if not t.retired and t.name not in waiting]
    adopted = {row.name for row in rows if row.adopted}
    asked = {*_asked_to_relearn(database, settings)} - adopted | {*backlog.outdated}
    withdrawn = count_withdrawn(database, parent)
    if memory == "all":
        asked.update(find_relearnable(database, withdrawn, rows))
    if not method.continues:
        asked |= {row.name for row in rows if not row.adopted}
    relearn = [name for name in known if name in asked]
    unlearnt = [t for t in types.active() if t not in old and t.name not in waiting]
    afresh = [*relearn, *(t.name for t in unlearnt if documents.find(marked=t.name, limit=1))]

    count = _count_exemplars(settings)
    kept = {t.id: t.name for t in old if not t.retired and t.name not in relearn}
    exemplars = recall_exemplars(database, parent.number, kept, count) if parent and count else []
    lacking = [n for n in kept.values() if n not in {e.word.label for e in exemplars}]
    partial = PartialChecks()
    if parent and bundle and memory == "all":
        partial = find_partial_checks(database, parent, bundle, afresh)
    material = gather(
        documents,
        backlog,
        memory,
        known=known,
        replay=lacking if count else known,
        afresh=afresh,
        seed=settings.seed,
        everything=not method.continues,
        unread=[*waiting, *(t.name for t in types if t.retired)],
        also=partial.by_document,
    )
    marked = count_marks(material.new.values() if count else material.documents)
    return Plan(
        database.get("revision"),
        parent,
        bundle,
        [*old, *(t for t in unlearnt if t.name in marked)],
        {t.name: t.id for t in (*old, *types)},
        relearn,
        material,
        (),
        exemplars,
        backlog,
        waiting,
        partial,
        count_entries(database, database.get("revision")),
        {name: count for name, count in withdrawn.items() if name not in relearn},
    )


def _find_unready(database: Database, settings: UpdateSettings, plan: Plan) -> dict[str, Message]:
    """The types that this plan would learn afresh and ruin, each with the cause and the remedy."""
    material, unready = plan.material, {}
    read = count_marks(material.new.values() if _count_exemplars(settings) else material.documents)
    asked = [name for name in _asked_to_relearn(database, settings) if name not in plan.adopted]
    relearn = list(dict.fromkeys([*plan.relearn, *asked]))
    stored = Documents(database).count_marks(held_out=False, of=relearn)
    can_widen = "all" in settings.method.memories and settings.memory != "all"
    for name in relearn:
        if reason := lack_of_marks(
            name, read[name], stored.get(name, 0), settings.memory, can_widen=can_widen
        ):
            unready[name] = reason
    for name in plan.afresh if settings.method.honours_checks else ():
        sent_back = "select 1 from sent_back where type_id = ? limit 1"
        if name not in unready and database.rows(sent_back, [plan.type_ids[name]]):
            change = Reshaping(database).last(name)
            title = change.title if change else None
            if reason := lack_of_checks(name, material, plan.partial_checks, title):
                unready[name] = reason
    return unready


def _is_newly_merged(database: Database, name: str) -> bool:
    """The accepted version knows only a part of such a type, so it cannot be kept as it is."""
    learnt, types = Versions(database).learnt_revision, Types(database)
    merges = (merge for merge in TypeChanges(database).merges() if merge.log.revision > learnt)
    return any(types.resolve(merge.target.name) == types[name] for merge in merges)


def _complete(database: Database, settings: UpdateSettings, plan: Plan) -> Plan:
    names, exemplars = [t.name for t in plan.types if not t.retired], list(plan.exemplars)
    if count := _count_exemplars(settings):
        plan.material.earlier_ids |= {exemplar.document_id for exemplar in exemplars}
        lacking = [n for n in names if n not in {e.word.label for e in exemplars}]
        lacking.sort(key=plan.afresh.__contains__)
        exemplars += pick_exemplars(_take_texts(plan.material), lacking, count, settings.seed)
    sample = draw_sample(Documents(database), names)
    queued = {t.name: count_editor_checks(database, t) for t in plan.types}
    return replace(plan, sample=sample, exemplars=exemplars, queued=queued)


def _count_exemplars(settings: UpdateSettings) -> int:
    """How many a type, for a method that picks its own."""
    memory = settings.memory
    return memory if settings.method.picks_exemplars and isinstance(memory, int) else 0


def with_merged_checks(plan: Plan, device: str | None, on_progress: OnProgress) -> Plan:
    """This loads the accepted version if a type was merged, so call it outside any transaction."""
    if not plan.bundle:
        return plan
    new = plan.material.new
    completed = complete_checks(new, plan.partial_checks, plan.bundle, device, on_progress)
    return replace(plan, material=replace(plan.material, new=new | completed))


def _take_texts(material: Material) -> list[tuple[int, int, Document]]:
    """All that exemplars may be picked from. They are then replayed in the passages' place."""
    texts = [(document_id, 0, document) for document_id, document in material.new.items()]
    texts += [(p.document_id, p.start, p.content) for p in material.replayed]
    material.replayed = []
    return texts


def _check_family(method: Method, accepted: Manifest) -> None:
    if accepted.family not in (NO_FAMILY, method.family):
        able = methods_of(accepted.family)
        remedy = Message("Use ", Flag("method", either(able))) if able else "Upgrade cilner"
        raise InputError(
            Message(
                Flag("method", method.name),
                f": it trains a '{method.family}' model, and cannot continue from version "
                f"{accepted.version}, which is a '{accepted.family}' model. ",
                remedy,
                f", or start a new project for {method.name}.",
            )
        )


def _nothing_to_learn(database: Database, parent: Version | None) -> Message:
    since = f" since version {parent.number}" if parent else ""
    return Message(
        f"{database.path.parent}: nothing new to learn. No training text has been marked{since} "
        "(held-out text is never trained on). Import or mark some first",
        *((", or ", Remedy("learn a type afresh", "update", {"relearn": []})) if parent else ()),
        ".",
    )


def describe(plan: Plan, settings: UpdateSettings) -> dict[str, Any]:
    """The settings, counts and warnings that are kept with the version."""
    known = plan.parent.types if plan.parent else ()
    new_types = [t.name for t in plan.types if t.name not in known and not t.retired]
    marks = count_marks(plan.material.new.values())
    afresh = count_marks(plan.material.documents)
    warnings: list[str] = [
        Message(f"This version leaves {name} as it was. ", reason)
        for name, reason in plan.waiting.items()
    ]
    warnings += plan.withdrawn_warnings
    unread = [t for t in plan.types if t.retired or t.name in plan.waiting]
    if thin := [name for name in (*new_types, *plan.relearn) if afresh[name] < THIN_MARKS]:
        counts = ", ".join(f"{name} ({afresh[name]})" for name in thin)
        warnings.append(
            Message(
                f"Thin data: too few marks of {counts}. A type is seldom reliable under "
                f"{THIN_MARKS}; ",
                Remedy("mark more", "annotate", {"types": thin}),
                ", and update again.",
            )
        )
    checked = {label for d in plan.material.documents for c in d.checks or () for label in c.labels}
    checked.update(plan.partial_checks.merged_as.values())
    if unchecked := [name for name in (*new_types, *plan.relearn) if name not in checked]:
        warnings.append(warn_unchecked(unchecked))
    return {
        "memory": settings.memory,
        "seed": settings.seed,
        "parts": list(settings.method.parts),
        "settings": settings.method.values,
        "new_types": new_types,
        "relearnt": list(plan.relearn),
        "read_until": {str(t.id): plan.backlog.since(t.name) for t in unread},
        "outdated": [t.id for t in unread if t.name in plan.backlog.outdated],
        "withdrawn": {str(plan.type_ids[name]): n for name, n in plan.withdrawn.items()},
        "entries": plan.entries,
        "documents": len(plan.material.new),
        "marks": dict(marks),
        "replayed": len(plan.material.earlier_ids),
        "warnings": warnings,
    }
