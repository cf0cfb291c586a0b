"""Draws from the posterior of a Bayesian logistic or Poisson regression.

Every coefficient has a standard normal prior, so a column's scale is its prior deviation. The
posterior is approximated by Laplace's method, and corrected by importance resampling.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

NEWTON_STEPS = 30


@dataclass(frozen=True, slots=True)
class Regression:
    """A model of counts in strata. Arrays have one row for each stratum."""

    family: Literal["binomial", "poisson"]
    columns: Floats
    offset: Floats

    def rates(self, coefficients: Floats) -> Floats:
        """The expected count for each trial, or for each unit of exposure."""
        linear = self._linear(coefficients)
        return np.exp(linear) if self.family == "poisson" else 1 / (1 + np.exp(-linear))

    def fit(self, counts: Floats, trials: Floats) -> Floats:
        """The most probable coefficients."""
        mode = np.zeros(self.columns.shape[1])
        for _ in range(NEWTON_STEPS):
            gradient = (counts - trials * self.rates(mode)) @ self.columns - mode
            step = np.linalg.solve(self._curvature(mode, trials), gradient)
            # A full step can overshoot when the counts are far from the prior.
            mode += step / max(1.0, float(np.abs(self.columns @ step).max(initial=0)))
            if np.abs(step).max() < 1e-4:
                break
        return mode

    def sample(self, counts: Floats, trials: Floats, size: int, rng: np.random.Generator) -> Floats:
        """`size` rows of `rates`, as likely as the posterior makes them."""
        mode = self.fit(counts, trials)
        noise = rng.standard_normal((size, len(mode)))
        proposed = mode + noise @ np.linalg.inv(np.linalg.cholesky(self._curvature(mode, trials)))
        seen = trials > 0
        linear = self._linear(proposed)[:, seen]
        normaliser = np.exp(linear) if self.family == "poisson" else np.logaddexp(0, linear)
        log_weights = linear @ counts[seen] - normaliser @ trials[seen]
        log_weights += ((noise**2).sum(axis=1) - (proposed**2).sum(axis=1)) / 2
        weights = np.exp(log_weights - log_weights.max())
        return self.rates(proposed[rng.choice(size, size, p=weights / weights.sum())])

    def variance(self, rates: Floats) -> Floats:
        return rates if self.family == "poisson" else rates * (1 - rates)

    def _linear(self, coefficients: Floats) -> Floats:
        return np.asarray(np.clip(self.offset + coefficients @ self.columns.T, -20, 12))

    def _curvature(self, coefficients: Floats, trials: Floats) -> Floats:
        weights = trials * self.variance(self.rates(coefficients))
        return (self.columns.T * weights) @ self.columns + np.eye(len(coefficients))
