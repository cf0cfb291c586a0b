"""Fits a correction to an adopted model: kernel logistic regression on top of its logits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from cilner.adopt.corrections import Correction, Gate, Ranges, Reading, Space, unit
from cilner.adopt.targets import Scheme, Targets
from cilner.data import Document
from cilner.model.numpy_head import Floats
from cilner.model.tagger import AdoptedModel
from cilner.model.windows import Flags
from cilner.progress import OnProgress, Stage
from cilner.text.tags import OUTSIDE

# A kernel is exp(-STATE_WEIGHT (1 - cosine)) between two states, less for unlike tags.
STATE_WEIGHT = 2.0
TAG_WEIGHT = 0.15
PHRASE_WEIGHT = 0.1
NARROW_WEIGHT, NARROW_POWER = 0.4, 8.0
# Taggers are far surer than they are right, most of all on text of a new kind.
TEMPERATURE = 1.5
RIDGE = 0.02
# What a word weighs if nobody has settled it, and the model's own answer is its target.
UNSETTLED_WEIGHT = 0.3
# Beside the model's mistakes, which are all centres until there are too many.
OTHER_CENTRES = 500
MOST_CENTRES = 2000
STEPS = 60
# The penalty for a broken entity nears the first figure, and is half of it after so many.
MOST_PENALTY, HALF_PENALTY_AT = 10.0, 8
GATE_WORDS = 64
GATE_RIDGE = 0.3
# The gate is fully open for all but this share of like text, and shuts over this much score.
GATE_QUANTILE, GATE_RAMP = 0.2, 0.15
TEXTS_AT_ONCE = 32


class Lesson(NamedTuple):
    document: Document
    ranges: Ranges
    """The parts of it to read."""


class Fit(NamedTuple):
    correction: Correction | None
    """None if the model is right already."""
    mistakes: list[list[int]]
    """For each lesson, where each word that the model got wrong ends."""
    against_rulers: int
    """How many of a ruler's entities were denied."""


def fit_correction(
    model: AdoptedModel, lessons: Sequence[Lesson], general: Sequence[str], on_progress: OnProgress
) -> Fit:
    """The `general` text shows what is to be left alone."""
    others = [Lesson(Document(text), [(0, len(text))]) for text in general]
    stage = Stage(on_progress, "Asking the adopted model", len(lessons) + len(others))
    by_lesson = _read(model, lessons, stage)
    own = [(i, reading) for i, readings in enumerate(by_lesson) for reading in readings]
    scheme = Scheme(model.tags, (reading for _, reading in own))
    targets = [scheme.targets(lessons[i].document, reading) for i, reading in own]
    mistakes: list[list[int]] = [[] for _ in lessons]
    for (index, reading), target in zip(own, targets, strict=True):
        mistakes[index] += reading.offsets[target.wrong, 1].tolist()
    denied = sum(int(target.denied_rule.sum()) for target in targets)
    if not any(mistakes):
        return Fit(None, mistakes, denied)
    elsewhere = [reading for readings in _read(model, others, stage) for reading in readings]
    Stage(on_progress, "Correcting the adopted model")
    correction = _fit([reading for _, reading in own], targets, elsewhere, model.tags)
    return Fit(correction, mistakes, denied)


def _read(model: AdoptedModel, lessons: Sequence[Lesson], stage: Stage) -> list[list[Reading]]:
    readings: list[list[Reading]] = []
    for start in range(0, len(lessons), TEXTS_AT_ONCE):
        part = lessons[start : start + TEXTS_AT_ONCE]
        readings += model.read([own.document.text for own in part], [own.ranges for own in part])
        stage.advance(len(part))
    return readings


def _fit(
    like: Sequence[Reading], targets: Sequence[Targets], other: Sequence[Reading], tags: list[str]
) -> Correction:
    readings, outside = [*like, *other], tags.index(OUTSIDE)
    space = Space(
        *_moments(np.vstack([reading.states for reading in readings])),
        np.array(
            [*np.sqrt([STATE_WEIGHT, PHRASE_WEIGHT, TAG_WEIGHT]), 1 / TEMPERATURE], np.float32
        ),
        np.array([GATE_WORDS]),
        np.array([NARROW_WEIGHT, NARROW_POWER], np.float32),
    )
    points = np.vstack([space.place(reading, outside) for reading in readings])
    logits = torch.from_numpy(np.vstack([reading.logits for reading in readings])) / TEMPERATURE
    said = Targets(*map(np.concatenate, zip(*targets, strict=True)))

    wanted, settled = logits.softmax(dim=1), np.flatnonzero(said.vouched & ~said.doubtful)
    wanted[settled] = torch.eye(len(tags))[said.tags[settled]]
    weights = np.ones(len(points), np.float32)
    weights[: len(said.tags)] = np.where(said.vouched, 1, UNSETTLED_WEIGHT) * ~said.doubtful

    # Mistakes first, then entities and close calls, then any word.
    own = logits.softmax(dim=1).numpy()
    chance = np.random.default_rng(0).random(len(points))
    priority = weights * (np.abs(wanted.numpy() - own).sum(axis=1) + 0.3 * (1 - own[:, outside]))
    priority[: len(said.wrong)] += said.wrong
    count = min(said.wrong.sum() + OTHER_CENTRES, MOST_CENTRES)
    # Rounded as they will be saved, so that the saved version answers as this one does.
    centres = points[np.argsort(-priority - 0.05 * chance)[:count]].astype("f2").astype("f4")

    solved = _solve(space, points, centres, logits, wanted, torch.from_numpy(weights))
    broken = (said.broken & said.wrong).sum()
    penalty = np.array([MOST_PENALTY * broken / (broken + HALF_PENALTY_AT)], np.float32)
    gate = _fit_gate(space, like, [target.wrong for target in targets], other)
    return Correction(space, gate, centres, TEMPERATURE * solved, penalty)


def _solve(
    space: Space,
    points: Floats,
    centres: Floats,
    logits: torch.Tensor,
    wanted: torch.Tensor,
    weights: torch.Tensor,
) -> Floats:
    """Each centre's weights. In Nyström's features the kernel's norm is a plain ridge."""
    gram = torch.from_numpy(space.kernel(centres, centres)).double() + 1e-3 * torch.eye(
        len(centres)
    )
    whitening = torch.linalg.inv(torch.linalg.cholesky(gram)).T.float()
    features = torch.from_numpy(space.kernel(points, centres)) @ whitening
    solution = torch.zeros(len(centres), logits.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [solution], max_iter=STEPS, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        losses = functional.cross_entropy(logits + features @ solution, wanted, reduction="none")
        total = losses @ weights + RIDGE / 2 * solution.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    return np.asarray(whitening @ solution.detach())


def _fit_gate(
    space: Space, like: Sequence[Reading], wrong: Sequence[Flags], other: Sequence[Reading]
) -> Gate:
    """Ridge regression. Its leave-one-out scores show how low new text of the same kind may go.

    So the gate stays open where the two kinds cannot be told apart, or there is too little to tell.
    """
    summaries = [space.summarise(reading) for reading in (*like, *other)]
    means = np.vstack([own for own, _ in summaries])
    mistaken = np.concatenate(
        [np.bincount(parts, flags) > 0 for (_, parts), flags in zip(summaries, wrong, strict=False)]
    )
    count, (mean, deviation) = len(mistaken), _moments(means)
    if count == len(means):
        return Gate(mean, deviation, np.zeros_like(mean), np.array([-2, -1], np.float32))
    rows = unit((means - mean) / deviation).astype(float)
    signs = np.where(np.arange(len(rows)) < count, 1.0, -1.0)
    signs -= signs.mean()
    projection = np.linalg.solve(rows.T @ rows + GATE_RIDGE * np.eye(rows.shape[1]), rows.T)
    direction = projection @ signs
    scores, leverage = rows @ direction, np.einsum("ij,ji->i", rows, projection)
    unseen = ((scores - leverage * signs) / (1 - leverage))[:count]
    top = min(np.quantile(unseen, GATE_QUANTILE), scores[:count][mistaken].min())
    ramp = np.array([top - GATE_RAMP, top], np.float32)
    return Gate(mean, deviation, direction.astype(np.float32), ramp)


def _moments(rows: Floats) -> tuple[Floats, Floats]:
    deviations = rows.std(axis=0)
    return rows.mean(axis=0), deviations + 0.01 * deviations.mean() + 1e-6
