"""The update: from the accepted version and the pending marks to a candidate and its drift."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from time import monotonic
from typing import TYPE_CHECKING, Any, cast

from cilner.adopt.corrections import is_correction
from cilner.adopt.teaching import background_text, with_adopted_entities
from cilner.data import Span
from cilner.documents.database import Database
from cilner.documents.guesses import Guesses
from cilner.drift.report import DriftReport
from cilner.drift.sample import SCORE_FLOOR, Observation, observations_to_json
from cilner.model.bundle import Bundle, LabelSpec, Manifest
from cilner.model.decode import NESTED_SCORE
from cilner.model.runtime.memory import return_freed_memory
from cilner.model.tagger import (
    NO_FAMILY,
    SHARED,
    AdoptedModel,
    Scorer,
    Tagger,
    load_adopted,
    load_scorer,
)
from cilner.progress import OnProgress, Stage
from cilner.train.methods import Method
from cilner.train.task import Learnt, Task
from cilner.update.correcting import correct, save_record
from cilner.update.exemplars import save_exemplars
from cilner.update.nesting import with_nesting
from cilner.update.plan import Plan, UpdateSettings, describe, make_plan, with_merged_checks
from cilner.update.warm_start import count_pending, find_warm_start
from cilner.user import cache_folder
from cilner.versions.history import Version, Versions
from cilner.versions.reports import SAMPLE, read_observations

if TYPE_CHECKING:
    from cilner.adopt.hugging_face import TokenClassifier
    from cilner.model.family import Family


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


def run_update(database: Database, settings: UpdateSettings, on_progress: OnProgress) -> Version:
    try:
        return _run(database, settings, on_progress)
    finally:
        return_freed_memory()


def _run(database: Database, settings: UpdateSettings, on_progress: OnProgress) -> Version:
    started, versions, method = monotonic(), Versions(database), settings.method
    with versions.one_writer():
        with database.reading():
            plan = make_plan(database, settings)
            details = describe(plan, settings)
            details["pending"] = count_pending(database, versions.learnt_revision)
            warm_start = find_warm_start(database, plan.parent, method.name, details)
        plan = with_merged_checks(plan, settings.device, on_progress)

        Stage(on_progress, "Loading the model")
        from cilner.model.runtime.devices import choose_device

        adopted = load_adopted(plan.bundle, settings.device) if plan.bundle else None
        start = _continued_from(plan, method)
        model = _load_model(database, plan, adopted, settings) if plan.trains else None
        # A shared model is quick to load again, and tuning has just given it other windows.
        loaded = model if start and SHARED not in start.parts else None
        parent = _load_parent(plan, loaded, adopted, settings.device)
        # Training changes the model in place, so the parent answers first.
        before = _recall(database, plan, parent, on_progress)
        record = None
        if adopted and plan.evidence:
            lang = database.get("lang")
            adopted, record, warnings = correct(adopted, plan.evidence, lang, on_progress)
            details["warnings"] += warnings

        if model:
            from cilner.train.trainer import train

            task = _make_task(plan, start, warm_start)
            if parent and plan.adopted and (method.relabel or not method.continues):
                # A model that cilner has trained already has the background in its profiles.
                background = () if start else background_text(database.get("lang"))
                teacher = Tagger(parent.manifest, None, adopted)
                task = _taught_by(teacher, replace(task, background=background), on_progress)
            learnt = train(model, task, method, settings.seed, on_progress)
            family, scorer = method.family, cast("Scorer | None", model)
        else:
            assert parent
            learnt = Learnt([row.threshold for row in parent.manifest.rows], (), ())
            family, scorer = parent.manifest.family, parent.scorer
        manifest = Manifest(
            family,
            versions.next_number(),
            database.get("encoder"),
            database.get("lang"),
            _make_rows(plan, learnt.thresholds),
            adoption=parent.manifest.adoption if parent else None,
            nested_score=NESTED_SCORE,
        )
        tagger = Tagger(manifest, scorer, adopted)
        texts = [passage.content.text for passage in plan.sample]
        candidates = _find(tagger, texts, Stage(on_progress, "Measuring drift", len(texts)))
        observations = [
            Observation(passage, old, tagger.decode(found), found)
            for passage, old, found in zip(plan.sample, before, candidates, strict=True)
        ]

        Stage(on_progress, "Saving")
        bundle = tagger.to_bundle() if model else _with_adopted(manifest, plan, adopted)
        versions.write_files(bundle, {SAMPLE: observations_to_json(observations, plan.type_ids)})
        details |= {
            "head_start": warm_start.manifest.version if model and warm_start else None,
            "device": str(model.device if model else choose_device(settings.device)),
            "relabeled": sum(map(len, learnt.relabeled)),
            "seconds": round(monotonic() - started, 1),
        }
        details["warnings"] += learnt.warnings
        with database.writing():
            save_exemplars(database, manifest.version, plan.exemplars, plan.type_ids)
            if record:
                save_record(database, manifest.version, record)
            if plan.parent and model:
                guesses = dict(zip(plan.material.new, learnt.relabeled or repeat(()), strict=False))
                Guesses(database).save(plan.parent.number, guesses, plan.type_ids)
            return versions.register(bundle, plan.parent, plan.revision, method.name, details)


def _load_model(
    database: Database, plan: Plan, adopted: AdoptedModel | None, settings: UpdateSettings
) -> "Family":
    from cilner.train.trainer import load_model

    method, start = settings.method, _continued_from(plan, settings.method)
    origin = start or database.get("encoder")
    starts_on_the_tagger = not start and plan.bundle and plan.bundle.manifest.encoder_is_adopted
    if starts_on_the_tagger or (start and SHARED in start.parts):
        from cilner.adopt.shared_encoder import start_model

        tuned = method.values.get("encoder") != "frozen"
        origin = partial(start_model, cast("TokenClassifier", adopted), start, tuned)
    model = load_model(method, origin, settings.device, settings.seed)
    model.keep_states_in(cache_folder(database.path.parent))
    return model


def _load_parent(
    plan: Plan, scorer: Scorer | None, adopted: AdoptedModel | None, device: str | None
) -> Tagger | None:
    """The accepted version, round the models that are loaded already."""
    if plan.bundle is None:
        return None
    scorer = scorer or load_scorer(plan.bundle, device, adopted)
    return Tagger(plan.bundle.manifest, scorer, adopted)


def _with_adopted(manifest: Manifest, plan: Plan, adopted: AdoptedModel | None) -> Bundle:
    """The accepted version's parts, with other corrections."""
    assert plan.bundle and adopted
    kept = {name: part for name, part in plan.bundle.parts.items() if not is_correction(name)}
    return Bundle.of(manifest, kept | adopted.correction_parts())


def _continued_from(plan: Plan, method: Method) -> Bundle | None:
    """The accepted version, if it has a trained model and the method builds on that."""
    is_trained = plan.bundle and plan.bundle.manifest.family != NO_FAMILY
    return plan.bundle if is_trained and method.continues else None


def _make_task(plan: Plan, start: Bundle | None, warm_start: Bundle | None) -> Task:
    return Task(
        labels=[t.name for t in plan.types],
        thresholds=[row.threshold for row in start.manifest.rows] if start else [],
        new=list(plan.material.new.values()),
        replayed=[
            *(p.content for p in plan.material.replayed),
            *(e.content for e in plan.exemplars),
        ],
        relearn=plan.relearn,
        retired=[t.name for t in plan.types if t.retired],
        parents={t.name: t.parent for t in plan.types},
        learnt=plan.material.learnt,
        terms={t.name: t.terms for t in plan.types},
        queued=plan.queued,
        adopted=plan.adopted,
        warm_start=warm_start.parts if warm_start else None,
    )


def _taught_by(teacher: Tagger, task: Task, on_progress: OnProgress) -> Task:
    groups = task.new, task.replayed, task.background
    texts = [document.text for group in groups for document in group]
    found = iter(_find(teacher, texts, Stage(on_progress, "Asking the adopted model", len(texts))))
    new, replayed, background = (
        [with_adopted_entities(document, next(found), task.adopted) for document in group]
        for group in groups
    )
    return replace(task, new=new, replayed=replayed, background=background)


def _make_rows(plan: Plan, thresholds: Sequence[float]) -> tuple[LabelSpec, ...]:
    earlier = (
        {r.type_id: r.adopted_threshold for r in plan.bundle.manifest.rows} if plan.bundle else {}
    )
    rows = tuple(
        LabelSpec(
            t.id,
            t.name,
            threshold,
            t.parent,
            t.retired,
            t.colour,
            t.description,
            plan.adopted.get(t.name),
            earlier.get(t.id, 0.0),
        )
        for t, threshold in zip(plan.types, thresholds, strict=True)
    )
    kept = (
        (r for r in plan.bundle.manifest.rows if r.name not in plan.relearn) if plan.bundle else ()
    )
    return with_nesting(rows, kept, plan.material.documents)


def _recall(
    database: Database, plan: Plan, parent: Tagger | None, on_progress: OnProgress
) -> list[list[Span]]:
    """The parent's entities in the drift sample. It reads only the passages that are new to it."""
    if not (parent and plan.parent):
        return [[] for _ in plan.sample]
    sample, earlier = plan.sample, read_observations(database, plan.parent)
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
