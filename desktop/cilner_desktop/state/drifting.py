"""A drift report, cut the ways that the plots need. No Qt here."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cilner import ModelError, Progress, Span, Stage
from cilner.documents import take_turns, up_to
from cilner.drift import OUTCOMES, Change, DriftReport
from cilner_desktop.state.context import JobContext

MOST_POINTS_ON_THE_MAP = 300
CHARACTERS_ON_THE_MAP = 12_000
MENTIONS_AT_ONCE = 32


@dataclass(frozen=True, slots=True)
class Sentences:
    """What a click on a plot opens."""

    title: str
    report: DriftReport
    changes: Sequence[Change]


class Mistakes(Sentences):
    """Here a change is from a person's marks, not from the parent version."""


def all_changes(report: DriftReport) -> list[Change]:
    """The old types' changes, then the new types' entities where the parent found nothing."""
    changes = list(report.overall.changes)
    heirs = {(id(change.passage), change.after) for change in changes if change.before}
    found = (
        Change("newly_found", observation.passage, None, span)
        for observation in report.observations
        for span in observation.after
        if span.label in report.new_types
    )
    return [c for c in (*changes, *found) if c.before or (id(c.passage), c.after) not in heirs]


def sentences_of(report: DriftReport, label: str | None) -> Sentences:
    """A type's entities, or with None all that changed. Those that were kept come last."""
    changes = [
        change
        for change in all_changes(report)
        if any(span and span.label == label for span in (change.before, change.after))
        or (label is None and change.outcome != "kept")
    ]
    order = [*OUTCOMES[1:], "kept"]
    changes.sort(key=lambda change: (order.index(change.outcome), change.label in report.new_types))
    return Sentences(label or "Everything that changed", report, changes)


def tabulate(report: DriftReport) -> dict[tuple[str | None, str | None], list[Change]]:
    """The changes by type before and type after. None is "O": no entity."""
    cells = defaultdict(list)
    for change in all_changes(report):
        before, after = (span.label if span else None for span in (change.before, change.after))
        cells[before, after].append(change)
    return dict(cells)


def read_lineage(number: int, context: JobContext) -> list[DriftReport]:
    """The reports of a version's ancestors and its own, oldest first."""
    reports: list[DriftReport] = []
    next_number: int | None = number
    while next_number is not None:
        context.report(Progress("Reading"))
        reports.insert(0, context.project.drift(next_number, audit=False))
        next_number = reports[0].parent
    return reports


@dataclass(frozen=True, slots=True)
class MapPoint:
    change: Change
    before: tuple[float, float] | None
    """None for an entity of a new type, and in a first version."""
    after: tuple[float, float]


def draw_map(number: int, context: JobContext) -> list[MapPoint]:
    """The same spans as a version and its parent see them, on one plane.

    The projection is linear, so that a longer arrow is a larger movement. Its plane is the one
    that best spreads the types' centres.
    """
    report = context.project.drift(number, audit=False)
    changes = _sample_for_map(report)
    if len(changes) < 3:
        return []
    mentions = [(c.passage.content.text, s) for c in changes if (s := c.before or c.after)]
    views = []
    for version in filter(None, (report.parent, number)):
        try:
            vectors = _embed(version, mentions, context)
        except ModelError:
            # An adopted parent has no vectors, and the map is then of this version alone.
            if version == number:
                raise
            continue
        views.append(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))
    if views[0].shape != views[-1].shape:
        del views[0]
    labels = np.array([change.label for change in changes])
    centres = np.array(
        [v[labels == name].mean(axis=0) for v in views for name in sorted({*labels})]
    )
    spread = centres if len(set(labels)) > 2 else np.concatenate(views)
    plane = np.linalg.svd(spread - spread.mean(axis=0), full_matrices=False)[2][:2].T
    before, after = ((view @ plane).tolist() for view in (views[0], views[-1]))
    return [
        MapPoint(change, tuple(old) if len(views) > 1 and change.before else None, tuple(new))
        for change, old, new in zip(changes, before, after, strict=True)
    ]


def _sample_for_map(report: DriftReport) -> list[Change]:
    """Whole passages, since it is reading them that takes the time, and some for every type."""
    changes = all_changes(report)
    by_type = defaultdict(list)
    for change in random.Random(0).sample(changes, len(changes)):
        by_type[change.label].append(change.passage)
    passages = up_to(CHARACTERS_ON_THE_MAP, take_turns(map(iter, by_type.values())))
    order = {id(passage): at for at, passage in enumerate(passages)}
    chosen = (change for change in changes if id(change.passage) in order)
    return sorted(chosen, key=lambda change: order[id(change.passage)])[:MOST_POINTS_ON_THE_MAP]


def _embed(
    version: int, mentions: Sequence[tuple[str, Span]], context: JobContext
) -> NDArray[np.float32]:
    tagger = context.tagger(version)
    stage = Stage(context.report, f"Reading with version {version}", len(mentions))
    vectors = []
    for start in range(0, len(mentions), MENTIONS_AT_ONCE):
        vectors.append(tagger.embed(mentions[start : start + MENTIONS_AT_ONCE]))
        stage.advance(len(vectors[-1]))
    return np.concatenate(vectors)
