"""Which passages to draw, and the chance that each had. Arrays in, arrays out."""

from collections.abc import Sequence

import numpy as np

from cilner.audit import priors
from cilner.audit.evidence import Bools, Evidence, Floats, Ints

# This share of a draw is spread over the whole corpus, so that every passage has a chance.
FROM_EVERYWHERE = 0.08
# A wrong prediction moves F1 about this many times as far as a missed mention does.
PREDICTION_WEIGHT = 2.0
DISAGREEMENT_WEIGHT = 3.0
# Neyman allocation has 0.5. More suits an estimator that does not weight back one rare find alone.
POWER = 0.75
FEWEST_EXPECTED = 20.0


def worth(evidence: Evidence) -> Floats:
    """How much a check of each passage would tell about the type. It sums to 1."""
    by_some, by_all = evidence.predicted.any(axis=0), evidence.predicted.all(axis=0)
    return aim(evidence, np.select([by_all, by_some], [PREDICTION_WEIGHT, DISAGREEMENT_WEIGHT], 1))


def aim(evidence: Evidence, weight: Floats | float = 1.0) -> Floats:
    """Shares for the passages by the variance of their counts, in which each span has a weight."""
    chance = 1 / (1 + np.exp(-priors.log_odds(evidence)))
    # No score is trusted so far that a span goes unchecked.
    doubt = np.minimum(chance, 0.7)
    variance = np.bincount(evidence.passage, weight**2 * doubt * (1 - doubt), len(evidence.size))
    variance = variance + max(chance.sum(), FEWEST_EXPECTED) * sum(priors.unforeseen(evidence))
    aimed = variance**POWER
    return np.asarray((1 - FROM_EVERYWHERE) * aimed / aimed.sum() + FROM_EVERYWHERE / len(aimed))


def draw(
    worths: Sequence[Floats], chances: Floats, is_open: Bools, count: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """`count` of the open passages in random order, and each passage's chance in this draw.

    `chances` are those of having been drawn before. The draw tops them up towards chances in
    proportion to the mean of `worths`, so several draws add up to what one large one would be.
    """
    weights = np.mean(worths, axis=0)
    now = _top_up(weights, np.minimum(chances, 0.99), is_open, min(count, int(is_open.sum())))
    # Systematic sampling in order of weight spreads the draw evenly over strong and weak evidence.
    order = np.flatnonzero(is_open)
    order = order[np.lexsort((rng.random(len(order)), weights[order]))]
    passed = np.floor(np.cumsum(now[order]) + rng.random())
    drawn = order[np.diff(passed, prepend=0) > 0]
    return rng.permutation(drawn)[:count], now


def add_up(chances: Floats, more: Floats) -> Floats:
    """The chance of having been drawn earlier or now."""
    return chances + (1 - chances) * more


def _top_up(weights: Floats, chances: Floats, is_open: Bools, count: int) -> Floats:
    def at(scale: float) -> Floats:
        return np.asarray(np.clip((scale * weights - chances) / (1 - chances), 0, 1))

    low, high = 0.0, 1 / float(weights.min())
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if at(middle)[is_open].sum() < count else (low, middle)
    return at(high)
