"""Makes the quickest form of a version that still agrees with it, and measures that."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import torch

from cilner.adopt.hugging_face import TokenClassifier
from cilner.adopt.shared_encoder import SharedSpanModel
from cilner.data import Span
from cilner.drift.scoring import Counts, count_agreement
from cilner.errors import ModelError
from cilner.fast.report import FastReport
from cilner.fast.student import Form, make_forms
from cilner.fast.taggers import FastClassifier, FastScorer
from cilner.fast.teachers import AdoptedTeacher, SharedTeacher, Teacher, TrainedTeacher
from cilner.messages import Message, Remedy
from cilner.model.bundle import Bundle
from cilner.model.family import Family
from cilner.model.tagger import Tagger, in_chunks
from cilner.progress import OnProgress, Stage
from cilner.text.words import split_words

# Text of another source agrees less. So where more caution costs little, a form must pass the
# figure by this many points, or by this share of the loss that it allows, if that is less.
MARGIN, MARGIN_SHARE = 1.0, 0.25


@dataclass(slots=True)
class _Run:
    """What a tagger has found in the passages so far."""

    found: list[list[Span]] = field(default_factory=list)
    seconds: float = 0.0


@torch.no_grad()
def build_fast(
    bundle: Bundle,
    to_learn: Sequence[str],
    to_check: Sequence[str],
    agreement: float,
    on_progress: OnProgress,
) -> tuple[Bundle, FastReport]:
    """Each of the version's models gets more cautious until its own types reach the `agreement`.

    They must do so with room to spare, so that the figure is likely to hold on further text.
    """
    Stage(on_progress, "Loading the model")
    source = Tagger.from_bundle(bundle, "cpu")
    ladders = {each: make_forms(each, to_learn, on_progress) for each in _teachers(source)}
    forms = {teacher: next(ladder) for teacher, ladder in ladders.items()}
    *_, expected = _run(source, to_check, Stage(on_progress, "Asking the source", len(to_check)))
    while True:
        fast = _assemble(source, forms)
        stage = Stage(on_progress, "Checking the fast model", len(to_check))
        for run in _run(fast, to_check, stage):
            is_whole = len(run.found) == len(to_check)
            short = [
                teacher
                for teacher, form in forms.items()
                if not form.is_exact
                and any(
                    _is_short(form, _compare(expected, run, labels), agreement, is_whole=is_whole)
                    for labels in teacher.label_groups
                )
            ]
            if short:
                break
        if not short:
            break
        forms |= {teacher: next(ladders[teacher]) for teacher in short}
    report = _report(source, forms, to_check, expected, run)
    if report.agreement < agreement:
        as_it_is = {"fast": True, "agreement": math.floor(report.agreement)}
        raise ModelError(
            Message(
                f"The fast model agrees with version {source.version} at F1 "
                f"{report.agreement:.1f}, under the {agreement:g} asked for, so nothing was "
                "written. ",
                Remedy("Export", "export", {"fast": False}),
                ", or ",
                Remedy("accept the loss", "export", as_it_is),
                ".",
            )
        )
    return fast.to_bundle(), report


def _teachers(source: Tagger) -> Iterator[Teacher]:
    """An adopted spaCy pipeline is none: it is small already, and needs no torch."""
    if isinstance(source.adopted, TokenClassifier):
        if isinstance(source.scorer, SharedSpanModel):
            yield SharedTeacher(source.adopted, source.scorer, source.manifest)
            return
        yield AdoptedTeacher(source.adopted, source.manifest)
    if isinstance(source.scorer, Family):
        yield TrainedTeacher(source.scorer, source.manifest)


def _assemble(source: Tagger, forms: Mapping[Teacher, Form]) -> Tagger:
    manifest, scorer, adopted = source.manifest, source.scorer, source.adopted
    for teacher, form in forms.items():
        if isinstance(model := form.model, FastScorer):
            manifest, scorer = replace(manifest, family=model.family), model
        elif isinstance(model, FastClassifier) and manifest.adoption:
            adoption = replace(manifest.adoption, kind=model.kind)
            manifest, adopted = replace(manifest, adoption=adoption), model
            if isinstance(teacher, SharedTeacher):
                manifest = replace(manifest, family=FastScorer.family)
                scorer = teacher.second_head(model)
    return Tagger(manifest, scorer, adopted)


def _run(tagger: Tagger, texts: Sequence[str], stage: Stage) -> Iterator[_Run]:
    run = _Run()
    # The first call does what only a first call does, and is not timed.
    list(tagger.predict(texts[:1]))
    for chunk in in_chunks(texts):
        started = perf_counter()
        run.found += tagger.predict(chunk)
        run.seconds += perf_counter() - started
        stage.advance(len(chunk))
        yield run


def _compare(expected: _Run, run: _Run, labels: Collection[str]) -> Counts:
    def own(found: list[list[Span]]) -> list[list[Span]]:
        return [[span for span in spans if span.label in labels] for spans in found]

    return count_agreement(own(expected.found[: len(run.found)]), own(run.found))


def _is_short(form: Form, counts: Counts, agreement: float, *, is_whole: bool) -> bool:
    """Part of the way through the passages, a form is given up only if it is clearly short."""
    margin = min(MARGIN, MARGIN_SHARE * (100 - agreement)) if form.has_cheap_successor else 0
    with_room = agreement + margin
    if not is_whole:
        return _agreement(counts, 1) < with_room
    return _agreement(counts) < with_room or _agreement(counts, -1) < agreement


def _agreement(counts: Counts, standard_errors: int = 0) -> float:
    """F1 from 0 to 100. A changed entity is usually one missed and one spurious, so counts once."""
    changed = (counts.missed + counts.spurious) / 2
    entities = max(counts.right + changed, 1)
    return 100 * (1 - (changed - standard_errors * math.sqrt(changed + 1)) / entities)


def _report(
    source: Tagger, forms: dict[Teacher, Form], texts: Sequence[str], expected: _Run, run: _Run
) -> FastReport:
    counts = _compare(expected, run, source.labels)
    words = sum(len(split_words(text)) for text in texts)
    described = {teacher.title: form.description for teacher, form in forms.items()}
    if source.adopted and not isinstance(source.adopted, TokenClassifier):
        described[AdoptedTeacher.title] = "unchanged, as it needs no torch"
    advice = None
    if not all(form.is_distilled for form in forms.values()):
        advice = (
            "No student could be shown to agree well enough. For a faster model, import more "
            "text, which need not be marked (3,000 sentences are plenty), or ask for less "
            "agreement."
        )
    fast, slow = (round(words / each.seconds) for each in (run, expected))
    return FastReport(_agreement(counts), counts.marks, len(texts), fast, slow, described, advice)
