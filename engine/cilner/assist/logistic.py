"""Logistic regression in numpy, by Newton's method, since the engine has no scikit-learn."""

from collections.abc import Callable

import numpy as np

from cilner.assist.features import Flags, Floats

NEWTON_STEPS = 20
INNER_STEPS = 12
CLOSE_ENOUGH = 1e-3


def fit_logistic(
    features: Floats, is_positive: Flags, importance: Floats, penalty: float
) -> tuple[Floats, float]:
    """The weights and bias with the least weighted log loss plus `penalty` * |weights|² / 2."""
    inputs = np.hstack([features, np.ones((len(features), 1), np.float32)])
    signs = np.where(is_positive, 1, -1).astype(np.float32)
    penalties = np.full(inputs.shape[1], penalty, np.float32)
    penalties[-1] /= 100

    def loss(at: Floats) -> float:
        return float(importance @ np.logaddexp(0, -signs * (inputs @ at)) + penalties @ at**2 / 2)

    def newton_step(at: Floats) -> Floats:
        wrong = (1 - np.tanh(signs * (inputs @ at) / 2)) / 2
        curvature = importance * wrong * (1 - wrong)
        downhill = (importance * wrong * signs) @ inputs - penalties * at
        return _solve(lambda v: (curvature * (inputs @ v)) @ inputs + penalties * v, downhill)

    weights = np.zeros(inputs.shape[1], np.float32)
    weights[-1] = np.log((importance @ is_positive + 1) / (importance @ ~is_positive + 1))
    current = loss(weights)
    for _ in range(NEWTON_STEPS):
        step = newton_step(weights)
        while (lower := loss(weights + step)) > current and np.abs(step).max() > 1e-6:
            step /= 2
        weights += step
        if current - lower < CLOSE_ENOUGH * current:
            break
        current = lower
    return weights[:-1], float(weights[-1])


def _solve(multiply: Callable[[Floats], Floats], target: Floats) -> Floats:
    """Roughly the x for which multiply(x) is the target, by conjugate gradients."""
    solution, residual, direction = np.zeros_like(target), target.copy(), target.copy()
    size = first_size = float(residual @ residual)
    for _ in range(INNER_STEPS):
        if size <= 0.01 * first_size + 1e-12:
            break
        product = multiply(direction)
        length = size / float(direction @ product)
        solution += length * direction
        residual -= length * product
        size, previous = float(residual @ residual), size
        direction = residual + size / previous * direction
    return solution
