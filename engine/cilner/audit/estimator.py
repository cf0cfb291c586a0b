"""From the checked passages to the whole corpus, by multilevel regression and poststratification.

Predictions, and everything in a checked passage, are known. What is unknown is which unchecked
spans are right, and how many mentions the unchecked passages hold besides. Both are estimated in
strata of like evidence and like chance of being drawn. Arrays in, arrays out.
"""

from dataclasses import dataclass

import numpy as np

from cilner.audit import design, priors
from cilner.audit.evidence import Bools, Evidence, Findings, Floats, Ints
from cilner.audit.regression import Regression

SAMPLES = 1500
FEWEST_MENTIONS = 15.0
# Prior deviations, in log odds for spans and in log rate for unforeseen mentions.
SPAN_LEVEL, SPAN_SLOPE, SPAN_STRATUM, SPAN_CHANCE = 1.3, 0.4, 0.4, 0.2
MISS_LEVEL, MISS_BLIND, MISS_STRATUM, MISS_CHANCE = 0.7, 0.9, 0.5, 0.2
# A span that the drawing version thought less of is less often right: this much in log odds for
# each unit of log chance.
SECOND_OPINION = 0.3
# A type with no right prediction has this many times the usual misses, and a perfect one 1 / this.
MISSES_BY_PRECISION = 2.0
# Chances in one stratum differ by at most this factor.
CHANCE_STEP = 3.0
CHANCE_BANDS = range(-6, 1)
# The dispersion is pulled towards the predictions' own by this many expected counts.
DISPERSION_PRIOR = 5.0


@dataclass(frozen=True, slots=True)
class Sample:
    """Which passages were drawn, and the chance that each passage had."""

    drawn: Bools
    chance: Floats

    @property
    def band(self) -> Floats:
        steps = np.log(np.clip(self.chance, 1e-9, 0.999)) / np.log(CHANCE_STEP)
        return np.asarray(np.maximum(np.ceil(steps), CHANCE_BANDS[0]))


@dataclass(frozen=True, slots=True)
class Posterior:
    """Plausible totals for the corpus, with a column for each sample of the posterior."""

    predicted: Floats
    """A row for each selection of spans."""
    right: Floats
    mentions: Floats

    @property
    def precision(self) -> Floats:
        return self.right / np.maximum(self.predicted, 1)

    @property
    def recall(self) -> Floats:
        return self.right / np.maximum(self.mentions, 1)

    @property
    def f1(self) -> Floats:
        return 2 * self.right / np.maximum(self.predicted + self.mentions, 1)


def estimate(
    evidence: Evidence, sample: Sample, findings: Findings, selections: Bools | None = None
) -> Posterior:
    """Each row of `selections` picks the spans that one tagger gives: by default, each version."""
    selections = evidence.predicted if selections is None else selections
    rng = np.random.default_rng(0)
    is_open = ~findings.checked[evidence.passage]
    stratum, rates, dispersion = _span_rates(evidence, sample, findings, rng)
    unchecked = np.bincount(stratum[is_open], minlength=rates.shape[1])

    def count_right(selected: Bools) -> Floats:
        own = np.bincount(stratum[is_open & selected], minlength=len(unchecked))
        known = (selected & findings.right).sum()
        return np.asarray(known + totals @ (own / np.maximum(unchecked, 1)))

    # Spans go together in groups of `dispersion`, where a stratum has enough for that.
    groups = np.ceil(unchecked / dispersion).astype(np.int64)
    totals = rng.binomial(groups, rates) * (unchecked / np.maximum(groups, 1))
    foreseen = totals.sum(axis=1) + findings.right.sum()

    # The best spans stand for the predictions here, so that no threshold changes the result.
    scale = max(float(np.median(foreseen)), FEWEST_MENTIONS)
    best = np.argsort(np.argsort(-evidence.score, kind="stable")) < scale
    precision = float(count_right(best).mean()) / scale
    scale *= MISSES_BY_PRECISION ** (1 - 2 * precision)
    return Posterior(
        np.repeat(selections.sum(axis=1, keepdims=True), SAMPLES, axis=1).astype(float),
        np.array([count_right(row) for row in selections]),
        foreseen + _unforeseen(evidence, sample, findings, scale, rng),
    )


def enlarge(posterior: Posterior, evidence: Evidence, documents: Ints, share: float) -> Posterior:
    """The totals for a corpus of which the passages' `documents` are a random `share`."""
    if share >= 1:
        return posterior
    rng = np.random.default_rng(0)
    # Right, wrong and missed mentions cluster in the same documents, so part of that cancels.
    dispersion = _clustering(documents[evidence.passage]) ** 0.5
    right, spurious, missed = (
        seen + (1 / share - 1) * rng.gamma(np.maximum(seen / dispersion, 1e-9), dispersion)
        for seen in (
            posterior.right,
            posterior.predicted - posterior.right,
            posterior.mentions - posterior.right,
        )
    )
    return Posterior(right + spurious, right, (right + missed)[0])


def _span_rates(
    evidence: Evidence, sample: Sample, findings: Findings, rng: np.random.Generator
) -> tuple[Ints, Floats, float]:
    """Each span's stratum, samples of each stratum's share of right spans, and the dispersion."""
    own_chance = np.minimum(design.aim(evidence) * sample.chance.sum(), 1)
    surprise = np.clip(np.log((sample.chance + 1e-9) / own_chance), -4, 1)[evidence.passage]
    stratum, (odds, side, band) = _stratify(
        np.round(3 * (priors.log_odds(evidence) + SECOND_OPINION * surprise)) / 3,
        # Which versions predict a span matters only where they differ.
        evidence.predicted[0].astype(int) - evidence.predicted[-1],
        sample.band[evidence.passage],
    )
    columns = [
        SPAN_LEVEL * np.ones_like(odds),
        SPAN_SLOPE * (odds + 1),
        *(SPAN_STRATUM * np.exp(-((odds - centre) ** 2)) for centre in range(-4, 4)),
        *(SPAN_STRATUM * (side == value) for value in (-1, 1)),
        SPAN_CHANCE * (band + 1),
        *(SPAN_CHANCE * (band == value) for value in CHANCE_BANDS),
    ]
    model = Regression("binomial", np.column_stack(columns), odds)
    seen = (sample.drawn & findings.checked)[evidence.passage]
    units = stratum[seen], evidence.passage[seen], findings.right[seen], np.ones(seen.sum())
    return stratum, *_fit(model, *units, _clustering(evidence.passage) ** 0.5, rng)


def _unforeseen(
    evidence: Evidence, sample: Sample, findings: Findings, scale: float, rng: np.random.Generator
) -> Floats:
    """Samples of how many mentions the corpus holds that are none of the evidence's spans."""
    scored, unscored = priors.unforeseen(evidence)
    exposure = scale * (scored + unscored)
    has_span = np.bincount(evidence.passage, minlength=len(exposure)) > 0
    stratum, (blind, sign, spanned, band) = _stratify(
        np.round(2 * unscored / (scored + unscored)) / 2,
        np.round(priors.sign(evidence) / 2),
        has_span,
        sample.band,
    )
    columns = [
        MISS_LEVEL * np.ones_like(blind),
        MISS_BLIND * blind,
        *(MISS_STRATUM * (spanned == value) for value in (0, 1)),
        *(MISS_STRATUM * blind * (sign == value) for value in range(3)),
        *(MISS_CHANCE * (band == value) for value in CHANCE_BANDS),
    ]
    model = Regression("poisson", np.column_stack(columns), np.zeros(len(blind)))
    seen = np.flatnonzero(sample.drawn & findings.checked)
    units = stratum[seen], seen, findings.unforeseen[seen], exposure[seen]
    rates, dispersion = _fit(model, *units, _clustering(evidence.passage), rng)
    expected = np.zeros(SAMPLES)
    for group in (has_span, ~has_span):
        # A normal prior on a log rate all but rules out zero. While none is found, this does not.
        shape = 1 + 2 * findings.unforeseen[seen][group[seen]].sum() / dispersion
        unchecked = np.bincount(stratum, exposure * (group & ~findings.checked))
        expected += rates @ unchecked * rng.gamma(shape, 1 / shape, SAMPLES)
    return np.asarray(findings.unforeseen.sum() + dispersion * rng.poisson(expected / dispersion))


def _fit(
    model: Regression,
    stratum: Ints,
    passage: Ints,
    counts: Ints | Bools,
    trials: Floats,
    usual_dispersion: float,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """Samples of each stratum's rate, and the dispersion. Counts in one passage go together."""
    totals = [np.bincount(stratum, v, len(model.offset)).astype(float) for v in (counts, trials)]
    rates = model.rates(model.fit(*totals))[stratum]
    squares = (np.bincount(passage, counts - trials * rates) ** 2).sum()
    variance = (trials * model.variance(rates)).sum()
    pearson = (squares + DISPERSION_PRIOR * usual_dispersion) / (variance + DISPERSION_PRIOR)
    dispersion = max(float(pearson), 1.0)
    return model.sample(totals[0] / dispersion, totals[1] / dispersion, SAMPLES, rng), dispersion


def _clustering(groups: Ints) -> float:
    """How many items an item's group holds, on average."""
    counts = np.unique(groups, return_counts=True)[1]
    return max(float((counts**2).sum() / max(counts.sum(), 1)), 1.0)


def _stratify(*features: Floats | Ints | Bools) -> tuple[Ints, Floats]:
    """Each item's stratum, and a row for each feature with its value in each stratum."""
    table = np.array(features, dtype=float)
    codes = np.zeros(table.shape[1], dtype=np.int64)
    for row in table:
        values, at = np.unique(row, return_inverse=True)
        codes = codes * len(values) + at
    _, first, stratum = np.unique(codes, return_index=True, return_inverse=True)
    return stratum, table[:, first]
