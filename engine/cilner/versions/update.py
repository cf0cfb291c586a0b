"""The update: from the accepted version and the pending marks to a candidate and its drift."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

from cilner.data import Document, Span
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.guesses import Guesses
from cilner.documents.sampling import Passage
from cilner.documents.types import EntityType, Types
from cilner.drift.report import DriftReport
from cilner.drift.sample import SCORE_FLOOR, Observation, draw_sample, observations_to_json
from cilner.errors import InputError, NothingToLearnError
from cilner.model.bundle import Bundle, Manifest, Row
from cilner.model.tagger import Tagger
from cilner.progress import OnProgress, Stage
from cilner.train.methods import Method, find_method
from cilner.train.task import Task
from cilner.versions.history import Version, Versions
from cilner.versions.material import Material, Memory, gather, parse_memory
from cilner.versions.reports import SAMPLE, read_observations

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
    ) -> "UpdateSettings":
        chosen = find_method(method).without(frozenset(without))
        usual = "all" if chosen.replays else "none"
        amount = parse_memory(usual if memory is None else memory)
        if not chosen.replays and amount != "none":
            raise InputError(
                f"--memory {memory}: the method '{method}' reads no earlier text. "
                "Leave --memory out, or use the default method."
            )
        return cls(chosen, amount, relearn, seed, device)


@dataclass(frozen=True, slots=True)
class UpdateResult:
    version: Version
    drift: DriftReport

    @property
    def replayed(self) -> int:
        """How many earlier documents the update read."""
        return int(self.version.details["replayed"])

    @property
    def warnings(self) -> tuple[str, ...]:
        return *self.version.details["warnings"], *self.drift.warnings

    def to_json(self) -> dict[str, Any]:
        return {
            **self.version.to_json(),
            "accepted": self.version.status == "accepted",
            "warnings": list(self.warnings),
            "drift": self.drift.to_json(sentences=False),
        }


@dataclass(frozen=True, slots=True)
class _Plan:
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


def run_update(database: Database, settings: UpdateSettings, on_progress: OnProgress) -> Version:
    started = monotonic()
    versions = Versions(database)
    with versions.one_writer():
        with database.reading():
            plan = _make_plan(database, settings)
        Stage(on_progress, "Loading the model")
        from cilner.train.learn import learn, start_model

        model = start_model(plan.bundle or database.get("encoder"), settings.device, settings.seed)
        before: Sequence[Sequence[Span]] = [()] * len(plan.sample)
        if plan.parent and plan.bundle:
            earlier = read_observations(database, plan.parent)
            before = _recall(Tagger(plan.bundle.manifest, model), plan.sample, earlier, on_progress)

        learnt = learn(model, _make_task(plan), settings.method, settings.seed, on_progress)
        rows = tuple(
            Row(t.id, t.name, threshold, t.parent, t.retired, t.colour, t.description)
            for t, threshold in zip(plan.types, learnt.thresholds, strict=True)
        )
        encoder, lang = database.get("encoder"), database.get("lang")
        tagger = Tagger(Manifest(model.family, versions.next_number(), encoder, lang, rows), model)
        texts = [passage.content.text for passage in plan.sample]
        candidates = _find(tagger, texts, Stage(on_progress, "Measuring drift", len(texts)))
        observations = [
            Observation(passage, old, tagger.decode(found), found)
            for passage, old, found in zip(plan.sample, before, candidates, strict=True)
        ]

        Stage(on_progress, "Saving")
        bundle = tagger.to_bundle()
        versions.write_files(bundle, {SAMPLE: observations_to_json(observations, plan.type_ids)})
        details = _describe(plan, settings) | {
            "device": str(model.device),
            "relabeled": sum(map(len, learnt.relabeled)),
            "seconds": round(monotonic() - started, 1),
        }
        details["warnings"] += learnt.warnings
        with database.writing():
            if plan.parent:
                guesses = dict(zip(plan.material.new, learnt.relabeled, strict=True))
                Guesses(database).save(plan.parent.number, guesses, plan.type_ids)
            return versions.register(
                bundle, plan.parent, plan.revision, settings.method.name, details
            )


def _make_plan(database: Database, settings: UpdateSettings) -> _Plan:
    versions, documents, types = Versions(database), Documents(database), Types(database)
    parent, revision = versions.accepted, versions.learnt_revision
    bundle = versions.bundle(parent) if parent else None
    old = [types[row.name] for row in bundle.manifest.rows] if bundle else []
    known = [t.name for t in old if not t.retired]
    asked = {types[name].name for name in settings.relearn}
    relearn = [
        t.name for t in old if t.name in known and (t.name in asked or t.redefined > revision)
    ]
    unlearnt = [t for t in types.active() if t not in old]

    afresh = [*relearn, *(t.name for t in unlearnt if documents.find(marked=t.name, limit=1))]
    material = gather(
        documents, revision, settings.memory, known=known, afresh=afresh, seed=settings.seed
    )
    marked = _count_marks(material.documents)
    if starved := sorted(asked.union(relearn) - set(marked)):
        raise NothingToLearnError(
            f"{starved[0]} cannot be learnt afresh: with --memory {settings.memory} this update "
            "reads no mark of it. Mark some, use --memory all, or retire the type."
        )
    added = [t for t in unlearnt if t.name in marked]
    active = {*known, *(t.name for t in added)}
    if not (relearn or any(_speaks_of(d, active) for d in material.new.values())):
        raise _nothing_to_learn(database, parent)
    sample = draw_sample(documents, [t.name for t in (*old, *added) if not t.retired])
    type_ids = {t.name: t.id for t in types}
    return _Plan(
        database.get("revision"),
        parent,
        bundle,
        [*old, *added],
        type_ids,
        relearn,
        material,
        sample,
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


def _make_task(plan: _Plan) -> Task:
    return Task(
        labels=[t.name for t in plan.types],
        thresholds=[row.threshold for row in plan.bundle.manifest.rows] if plan.bundle else [],
        new=list(plan.material.new.values()),
        replayed=[passage.content for passage in plan.material.replayed],
        relearn=plan.relearn,
        retired=[t.name for t in plan.types if t.retired],
        parents={t.name: t.parent for t in plan.types},
    )


def _recall(
    parent: Tagger,
    sample: Sequence[Passage],
    earlier: Iterable[Observation],
    on_progress: OnProgress,
) -> list[list[Span]]:
    """The parent's entities in the sample. It reads only the passages that are new to it."""
    found = {observation.passage.content.text: observation.candidates for observation in earlier}
    unread = [passage.content.text for passage in sample if passage.content.text not in found]
    stage = Stage(on_progress, "Asking the accepted version", len(unread))
    found.update(zip(unread, _find(parent, unread, stage), strict=True))
    return [parent.decode(found[passage.content.text]) for passage in sample]


def _find(
    tagger: Tagger, texts: Sequence[str], stage: Stage, at_once: int = 64
) -> list[list[Span]]:
    found: list[list[Span]] = []
    for start in range(0, len(texts), at_once):
        found += tagger.candidates(texts[start : start + at_once], SCORE_FLOOR)
        stage.advance(len(found) - start)
    return found


def _count_marks(documents: Iterable[Document]) -> Counter[str]:
    return Counter(span.label for document in documents for span in document.undisputed)


def _describe(plan: _Plan, settings: UpdateSettings) -> dict[str, Any]:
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
    return {
        "memory": settings.memory,
        "seed": settings.seed,
        "parts": settings.method.parts,
        "new_types": new_types,
        "relearnt": list(plan.relearn),
        "documents": len(plan.material.new),
        "marks": dict(marks),
        "replayed": len(plan.material.earlier_ids),
        "warnings": warnings,
    }
