"""Many audits of one type, with the corpus's labels in the analyst's place."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from cilner.audit import design
from cilner.audit.curve import trace_curve
from cilner.audit.estimator import Sample, estimate
from cilner.audit.evidence import Evidence, Findings, Floats, Reading, tally
from cilner.audit.summary import difference, summarise
from cilner.bench.audit.cases import Case, blinded, equals, f1_of, rescaled
from cilner.drift.estimates import Estimate
from cilner.errors import InputError

AUDIT, RANDOM = "the audit", "as many random passages"
PRECISION_AIMED_AT = 0.7


@dataclass(frozen=True, slots=True)
class Trial:
    scenario: str
    error: float | None = None
    """The estimate of F1 less the truth."""
    width: float | None = None
    holds: bool | None = None
    """Whether the interval covered the truth, or the scenario's own claim was right."""


@dataclass(frozen=True, slots=True)
class _Tagger:
    evidence: Evidence
    worth: Floats
    f1: float


class Simulation:
    def __init__(self, case: Case, passages: int) -> None:
        self._case, self._passages = case, passages
        self._counts = case.counts(case.first)
        self._first, self._next = self._prepare(case.first), self._prepare(case.second)
        self._variants = {
            "blind to a third of the mentions": self._prepare(blinded(case)),
            "scores squared": self._prepare(rescaled(case, 2)),
            "scores' cube roots": self._prepare(rescaled(case, 1 / 3)),
        }
        self._pair = self._prepare(*equals(case))

    def run(self, rng: np.random.Generator) -> Iterator[Trial]:
        """One trial of each scenario."""
        sample, order = self._draw(self._first, self._passages, rng)
        yield self._score(AUDIT, self._first, sample, order)
        chosen = rng.choice(len(self._counts), min(self._passages, len(self._counts)), False)
        yield Trial(RANDOM, f1_of(self._counts[chosen]) - self._first.f1)
        yield self._score("stopped halfway", self._first, sample, order[: len(order) // 2])
        more = self._draw(self._first, self._passages, rng, sample, order)
        yield self._score("a second draw added", self._first, *more)
        yield self._score("the next version, on the same audit", self._next, sample, order)
        for scenario, tagger in self._variants.items():
            yield self._score(scenario, tagger, *self._draw(tagger, self._passages, rng))
        yield from self._choose_thresholds(sample, order)
        yield self._compare("equal versions, on the same audit", sample, order)
        apart = self._draw(self._pair, self._passages, rng)
        yield self._compare("equal versions, drawn where they disagree", *apart)

    def _prepare(self, *readings: Reading) -> _Tagger:
        evidence = self._case.evidence(*readings)
        return _Tagger(evidence, design.worth(evidence), f1_of(self._case.counts(readings[0])))

    def _draw(
        self,
        tagger: _Tagger,
        count: int,
        rng: np.random.Generator,
        earlier: Sample | None = None,
        checked: list[int] | None = None,
    ) -> tuple[Sample, list[int]]:
        size = len(tagger.worth)
        earlier = earlier or Sample(np.zeros(size, dtype=bool), np.zeros(size))
        picked, now = design.draw([tagger.worth], earlier.chance, ~earlier.drawn, count, rng)
        drawn = earlier.drawn | np.isin(np.arange(size), picked)
        sample = Sample(drawn, design.add_up(earlier.chance, now))
        return sample, [*(checked or ()), *picked.tolist()]

    def _check(self, tagger: _Tagger, passages: list[int]) -> Findings:
        return tally(tagger.evidence, {at: self._case.marks[at] for at in passages})

    def _score(self, scenario: str, tagger: _Tagger, sample: Sample, checked: list[int]) -> Trial:
        findings = self._check(tagger, checked)
        posterior = estimate(tagger.evidence, sample, findings)
        return _against(scenario, summarise(self._case.label, 0, posterior, findings), tagger.f1)

    def _choose_thresholds(self, sample: Sample, checked: list[int]) -> Iterator[Trial]:
        evidence, findings = self._first.evidence, self._check(self._first, checked)
        curve = trace_curve(self._case.label, 0.5, evidence, sample, findings)
        truth = self._check(self._first, list(range(len(self._counts))))

        def counts_at(point: Estimate) -> tuple[int, int]:
            kept = evidence.score >= point.threshold
            return int((kept & truth.right).sum()), int(kept.sum())

        right, predicted = counts_at(best := curve.best())
        yield _against("at the best threshold", best, 2 * right / (predicted + truth.marks))
        with suppress(InputError):
            right, predicted = counts_at(curve.at_least("precision", PRECISION_AIMED_AT))
            scenario = f"precision at least {100 * PRECISION_AIMED_AT:.0f}"
            yield Trial(scenario, holds=right >= PRECISION_AIMED_AT * predicted)

    def _compare(self, scenario: str, sample: Sample, checked: list[int]) -> Trial:
        findings = self._check(self._pair, checked)
        change = difference(estimate(self._pair.evidence, sample, findings), findings)
        low, high = change.interval
        return Trial(scenario, change.f1, high - low, change.trend not in ("gain", "loss"))


def _against(scenario: str, found: Estimate, f1: float) -> Trial:
    low, high = found.interval
    return Trial(scenario, found.f1 - f1, found.width, low <= round(f1, 4) <= high)
