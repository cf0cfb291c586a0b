"""From the posterior to the figures that are reported."""

import numpy as np

from cilner.audit.estimator import Posterior
from cilner.audit.evidence import Findings, Floats
from cilner.drift.estimates import Difference, Estimate, Interval, judge_change


def summarise(
    label: str, threshold: float, posterior: Posterior, findings: Findings, row: int = 0
) -> Estimate:
    """The figures for one row of the posterior. F1 follows from the two shares that are shown."""
    predicted, right, mentions = (
        float(np.median(samples))
        for samples in (posterior.predicted[row], posterior.right[row], posterior.mentions)
    )
    fewest, most = _interval(posterior.mentions)
    return Estimate(
        label,
        round(right / max(predicted, 1), 4),
        round(right / max(mentions, 1), 4),
        round(2 * right / max(predicted + mentions, 1), 4),
        _interval(posterior.f1[row]),
        _interval(posterior.precision[row]) if predicted else (0.0, 1.0),
        _interval(posterior.recall[row]),
        round(mentions),
        (round(fewest), round(most)),
        round(predicted),
        threshold,
        int(findings.checked.sum()),
        findings.marks,
        int((~findings.checked).sum()),
    )


def difference(posterior: Posterior, findings: Findings) -> Difference:
    """The first row's F1 less the second's. They share each sample, and so most of their error."""
    changes = posterior.f1[0] - posterior.f1[1]
    interval = _interval(changes)
    trend = judge_change(interval, findings.marks)
    return Difference(round(float(np.median(changes)), 4), interval, trend)


def _interval(samples: Floats) -> Interval:
    low, high = np.percentile(samples, [2.5, 97.5]).tolist()
    return round(low, 4), round(high, 4)
