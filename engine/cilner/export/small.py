"""Gives the small export its text, labelled by the version, and judges the result."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

from cilner.data import Document, Span
from cilner.documents.holdout import text_key
from cilner.documents.stored import StoredDocument
from cilner.errors import ModelError, ProjectError
from cilner.messages import Message, Remedy
from cilner.model.bundle import PRIVATE, Bundle
from cilner.model.hub import locate_encoder
from cilner.model.tagger import Tagger
from cilner.progress import OnProgress, Stage
from cilner.small.build import Labelled, compare, count_words, measure_speed, teach
from cilner.small.encoder import default_student
from cilner.small.report import FEWEST_ENTITIES, SmallReport, add_up
from cilner.text.passages import excerpts, split_passages
from cilner.text.words import split_words

if TYPE_CHECKING:
    from cilner.project import Project

# About 20,000 sentences, whose states take 1 GB, and 1,500 to check on.
CHARACTERS_TO_LEARN, CHARACTERS_TO_CHECK = 3_000_000, 225_000
# Where held-out text is less than both of these, other passages are kept back too.
LEAST_SHARE_TO_CHECK, LEAST_CHARACTERS_TO_CHECK = 0.1, 50_000
FEWEST_PASSAGES = 20
CHARACTERS_TO_TIME = 8000
# Weaker candidates would cost time and teach nothing.
LOWEST_SCORE = 0.02


def make_small(
    project: "Project",
    source: Bundle,
    student: str | None,
    agreement: float,
    on_progress: OnProgress,
) -> tuple[Bundle, SmallReport]:
    manifest = source.manifest
    encoder = locate_encoder(student) if student else default_student(manifest.lang)
    to_learn, to_check, has_room = _label(project, manifest.version, on_progress)
    decoder = Tagger(manifest, None)
    entities = sum(len(decoder.decode(own.candidates)) for own in to_check)
    if len(to_learn) < FEWEST_PASSAGES or entities < FEWEST_ENTITIES:
        raise ProjectError(
            Message(
                "A small export learns from the entities in the project's text and is checked on "
                "them, and this project has too few. ",
                Remedy("Add more text", "import"),
                ", marked or not, like what the model will read. Aim for 10,000 sentences.",
            )
        )
    small, trial = teach(manifest, encoder, to_learn, on_progress)
    Stage(on_progress, "Checking the small model")
    bundle = small.to_bundle()
    timed = [own.passage.text for own in _first(CHARACTERS_TO_TIME, to_check)]
    report = SmallReport(
        types=compare(small, manifest, to_check),
        passages=len(to_check),
        words_learnt_from=count_words([own.passage.text for own in to_learn]),
        trial_agreement=100 * add_up(compare(trial, manifest, to_check)).agreement.f1,
        has_room=has_room,
        megabytes=_megabytes(bundle),
        source_megabytes=_megabytes(source),
        words_a_second=measure_speed(small, timed),
        source_words_a_second=measure_speed(
            project.tagger(manifest.version, device="cpu", rules=False), timed
        ),
    )
    if report.agreement < agreement:
        raise _refusal(report, manifest.version, agreement)
    return bundle, report


def _refusal(report: SmallReport, version: int, agreement: float) -> ModelError:
    as_it_is = {"small": True, "agreement": math.floor(report.agreement)}
    return ModelError(
        Message(
            f"The small model agrees with version {version} at F1 {report.agreement:.1f}, on "
            f"{report.entities:,} entities. That is under {agreement:g}, so "
            f"nothing was written. {report.outlook} ",
            Remedy("Add more text", "import"),
            ", ",
            Remedy("keep closer to the version", "export", {"fast": True}),
            ", or ",
            Remedy("accept the loss", "export", as_it_is),
            ".",
        )
    )


def _label(
    project: "Project", version: int, on_progress: OnProgress
) -> tuple[list[Labelled], list[Labelled], bool]:
    """Passages to learn from, others to check on, and whether there is room for more text.

    The project keeps what the version finds, so a second export does not ask it again.
    """
    training, has_room = _choose(project, CHARACTERS_TO_LEARN, held_out=False)
    held_out, _ = _choose(project, CHARACTERS_TO_CHECK, held_out=True)
    stored = {document.id: document for document in (*held_out, *training)}
    project.predictions.run(version, document_ids=stored, on_progress=on_progress)
    to_learn: list[Labelled] = []
    to_check: list[Labelled] = []
    for prediction in project.predictions.read(version, document_ids=stored, rules=False):
        likely = [span for span in prediction.candidates if (span.score or 0) >= LOWEST_SCORE]
        guesses = Document(prediction.text, tuple({*prediction.spans, *likely}))
        for is_held, labelled in _passages(
            stored[prediction.document_id], guesses, prediction.spans
        ):
            (to_check if is_held else to_learn).append(labelled)
    to_learn, to_check = _in_order(to_learn), _first(CHARACTERS_TO_CHECK, _in_order(to_check))
    size, held = (sum(len(own.passage.text) for own in side) for side in (to_learn, to_check))
    wanted = min(LEAST_SHARE_TO_CHECK * (size + held), LEAST_CHARACTERS_TO_CHECK)
    # The version may have learnt from their marks, which would flatter it.
    to_check += [
        Labelled(Document(own.passage.text), own.candidates)
        for own in _first(wanted - held, to_learn[::-1])
    ]
    unseen = {text_key(own.passage.text) for own in to_check}
    to_learn = [own for own in to_learn if text_key(own.passage.text) not in unseen]
    return _first(CHARACTERS_TO_LEARN, to_learn), to_check, has_room


def _choose(
    project: "Project", characters: int, *, held_out: bool
) -> tuple[list[StoredDocument], bool]:
    """Marked documents come first. Also gives whether all fitted."""
    find, chosen = partial(project.documents.find, held_out=held_out, by_hash=True), []
    for stored in project.documents.read(dict.fromkeys([*find(taught_after=0), *find()])):
        chosen.append(stored)
        if (characters := characters - len(stored.text)) <= 0:
            break
    return chosen, characters > 0


def _passages(
    stored: StoredDocument, guesses: Document, entities: Sequence[Span]
) -> Iterator[tuple[bool, Labelled]]:
    """Each passage that has words, and whether it is held out."""
    document = stored.merged()
    ranges = split_passages(stored.text, [*document.spans, *entities])
    for (start, end), passage, guessed in zip(
        ranges, excerpts(document, ranges), excerpts(guesses, ranges), strict=True
    ):
        is_audited = any(start < last and first < end for first, last in stored.held_passages)
        if split_words(passage.text):
            yield stored.held_out or is_audited, Labelled(passage, sorted(guessed.spans))


def _in_order(passages: list[Labelled]) -> list[Labelled]:
    """Marked passages first, and otherwise as good as random."""

    def place(own: Labelled) -> tuple[bool, int]:
        passage = own.passage
        return not (passage.spans or passage.checks or passage.rejected), text_key(passage.text)

    return sorted(passages, key=place)


def _first(characters: float, passages: Sequence[Labelled]) -> list[Labelled]:
    starts = accumulate((len(own.passage.text) for own in passages), initial=0)
    return [own for own, start in zip(passages, starts, strict=False) if start < characters]


def _megabytes(bundle: Bundle) -> float:
    return round(
        sum(len(bundle.parts[n]) for n in bundle.parts if not n.startswith(PRIVATE)) / 1e6, 1
    )
