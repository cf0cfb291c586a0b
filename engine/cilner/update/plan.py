"""What an update is asked to do, and all that it reads from the project to do it."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cilner.data import Document
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.sampling import Passage
from cilner.documents.types import EntityType, Types
from cilner.drift.sample import draw_sample
from cilner.errors import InputError, NothingToLearnError
from cilner.model.bundle import Bundle, Manifest
from cilner.model.tagger import NO_FAMILY
from cilner.train.methods import USUAL_EXEMPLARS, Method, find_method, methods_of
from cilner.train.settings import Value, either
from cilner.update.exemplars import Exemplar, pick_exemplars, recall_exemplars
from cilner.update.material import Material, Memory, gather, parse_memory
from cilner.versions.history import Version, Versions

THIN_MARKS = 25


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
    exemplars: Sequence[Exemplar] = ()
    """Of old and new types, for a method that picks its own."""

    @property
    def adopted(self) -> dict[str, str]:
        """The types that an adopted model will go on answering for, with its label for each."""
        rows = self.bundle.manifest.rows if self.bundle else ()
        return {r.name: r.adopted for r in rows if r.adopted and r.name not in self.relearn}


def make_plan(database: Database, settings: UpdateSettings) -> Plan:
    versions, documents, types = Versions(database), Documents(database), Types(database)
    parent, revision = versions.accepted, versions.learnt_revision
    bundle = versions.bundle(parent) if parent else None
    if bundle and settings.method.continues:
        _check_family(settings.method, bundle.manifest)
    old = [types[row.name] for row in bundle.manifest.rows] if bundle else []
    known = [t.name for t in old if not t.retired]
    asked = {types[name].name for name in settings.relearn}
    if bundle and not settings.method.continues:
        asked |= {row.name for row in bundle.manifest.rows if row.name in known and not row.adopted}
    relearn = [
        t.name for t in old if t.name in known and (t.name in asked or t.redefined > revision)
    ]
    unlearnt = [t for t in types.active() if t not in old]

    afresh = [*relearn, *(t.name for t in unlearnt if documents.find(marked=t.name, limit=1))]
    method, memory = settings.method, settings.memory
    count = memory if method.picks_exemplars and isinstance(memory, int) else 0
    kept = {t.id: t.name for t in old if t.name in known and t.name not in relearn}
    exemplars = recall_exemplars(database, parent.number, kept, count) if parent and count else []
    lacking = [n for n in kept.values() if n not in {e.word.label for e in exemplars}]
    material = gather(
        documents,
        revision,
        memory,
        known=lacking if count else known,
        afresh=afresh,
        seed=settings.seed,
        everything=not method.continues,
    )
    marked = _count_marks(material.new.values() if count else material.documents)
    if starved := sorted(asked.union(relearn) - set(marked)):
        widen = " use --memory all," if "all" in method.memories else ""
        raise NothingToLearnError(
            f"{starved[0]} cannot be learnt afresh: with --memory {memory} this update "
            f"reads no mark of it. Mark some,{widen} or retire the type."
        )
    added = [t for t in unlearnt if t.name in marked]
    active = {*known, *(t.name for t in added)}
    if not (relearn or any(_speaks_of(d, active) for d in material.new.values())):
        raise _nothing_to_learn(database, parent)
    if count:
        material.earlier_ids |= {exemplar.document_id for exemplar in exemplars}
        labels = [*lacking, *relearn, *(t.name for t in added)]
        exemplars += pick_exemplars(_take_texts(material), labels, count, settings.seed)
    sample = draw_sample(documents, [t.name for t in (*old, *added) if not t.retired])
    type_ids = {t.name: t.id for t in types}
    return Plan(
        database.get("revision"),
        parent,
        bundle,
        [*old, *added],
        type_ids,
        relearn,
        material,
        sample,
        exemplars,
    )


def _take_texts(material: Material) -> list[tuple[int, int, Document]]:
    """All that exemplars may be picked from. They are then replayed in the passages' place."""
    texts = [(document_id, 0, document) for document_id, document in material.new.items()]
    texts += [(p.document_id, p.start, p.content) for p in material.replayed]
    material.replayed = []
    return texts


def _check_family(method: Method, accepted: Manifest) -> None:
    if accepted.family not in (NO_FAMILY, method.family):
        able = methods_of(accepted.family)
        remedy = f"Use --method {either(able)}" if able else "Upgrade cilner"
        raise InputError(
            f"--method {method.name}: it trains a '{method.family}' model, and cannot continue "
            f"from version {accepted.version}, which is a '{accepted.family}' model. {remedy}, or "
            f"start a new project for {method.name}."
        )


def _speaks_of(document: Document, labels: set[str]) -> bool:
    return any(span.label in labels for span in (*document.undisputed, *document.rejected)) or any(
        check.labels & labels for check in document.checks or ()
    )


def _nothing_to_learn(database: Database, parent: Version | None) -> NothingToLearnError:
    since = f" since version {parent.number}" if parent else ""
    also = ", or learn a type afresh with --relearn TYPE" if parent else ""
    return NothingToLearnError(
        f"{database.path.parent}: nothing new to learn. No training text has been marked{since} "
        f"(held-out text is never trained on). Import or mark some first{also}."
    )


def _count_marks(documents: Iterable[Document]) -> Counter[str]:
    return Counter(span.label for document in documents for span in document.undisputed)


def describe(plan: Plan, settings: UpdateSettings) -> dict[str, Any]:
    """The settings, counts and warnings that are kept with the version."""
    known = plan.parent.types if plan.parent else ()
    new_types = [t.name for t in plan.types if t.name not in known and not t.retired]
    marks = _count_marks(plan.material.new.values())
    afresh = _count_marks(plan.material.documents)
    warnings = []
    if thin := [
        f"{n} ({afresh[n]})" for n in (*new_types, *plan.relearn) if afresh[n] < THIN_MARKS
    ]:
        warnings.append(
            f"Thin data: too few marks of {', '.join(thin)}. "
            f"A type is seldom reliable under {THIN_MARKS}; mark more, and update again."
        )
    checked = {label for d in plan.material.documents for c in d.checks or () for label in c.labels}
    if unchecked := [name for name in new_types if name not in checked]:
        warnings.append(
            f"No text was checked for {', '.join(unchecked)}, so the model has seen little of what "
            "is not one. Finish some passages in the editor, or import with --checked-for."
        )
    corrected = {s.label for d in plan.material.new.values() for s in (*d.spans, *d.rejected)}
    if unmoved := ",".join(name for name in plan.adopted if name in corrected):
        warnings.append(
            f"The adopted model still answers for {unmoved}, whatever is marked. To learn those "
            f"from your marks instead, update with --relearn {unmoved}."
        )
    return {
        "memory": settings.memory,
        "seed": settings.seed,
        "parts": list(settings.method.parts),
        "settings": settings.method.values,
        "new_types": new_types,
        "relearnt": list(plan.relearn),
        "documents": len(plan.material.new),
        "marks": dict(marks),
        "replayed": len(plan.material.earlier_ids),
        "warnings": warnings,
    }
