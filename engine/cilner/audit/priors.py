"""What the evidence leads one to expect, before any passage is checked."""

import numpy as np

from cilner.audit.evidence import Evidence, Floats

# A span's log odds of being right, from those of its score and from its passage's signs.
LEVEL, BY_SCORE, BY_SIGN = -0.5, 0.65, 0.4
MOST_LOG_ODDS = 5.0
# For each mention that is a span of the evidence, how many are not: beside a span, beside an
# overruled candidate, in passages whose words suggest one, and anywhere.
BESIDE_SPANS, BESIDE_OVERRULED, BY_SIGNS, ANYWHERE = 0.15, 0.2, 0.15, 0.05
# Ranks start from this part of the corpus, as the very first say little more than the next.
TOP_RANK = 0.01
MIDDLE_SIGN = 3.0


def sign(evidence: Evidence) -> Floats:
    """Minus the log of each passage's rank by signs, as a share of the corpus: from 0 to 4.6."""
    rank = np.argsort(np.argsort(-evidence.sign, kind="stable"))
    return np.asarray(-np.log(rank / len(rank) + TOP_RANK))


def log_odds(evidence: Evidence) -> Floats:
    """For each span, those of its being right."""
    score = np.clip(evidence.score, 1e-6, 1 - 1e-6)
    own = np.clip(np.log(score / (1 - score)), -MOST_LOG_ODDS, MOST_LOG_ODDS)
    signs = sign(evidence)[evidence.passage] - MIDDLE_SIGN
    return np.asarray(LEVEL + BY_SCORE * own + BY_SIGN * signs)


def unforeseen(evidence: Evidence) -> tuple[Floats, Floats]:
    """By passage, the mentions that are no span, for each one in the corpus that is.

    The first array counts those that the model gave some score to, and the second the rest.
    """
    signs = np.exp(sign(evidence))
    spans = np.bincount(evidence.passage, np.sqrt(evidence.score), len(evidence.size)).astype(float)
    overruled = np.sqrt(evidence.overruled * signs)
    return (
        BESIDE_SPANS * _shares(spans * np.sqrt(signs)) + BESIDE_OVERRULED * _shares(overruled),
        BY_SIGNS * _shares(signs) + ANYWHERE * _shares(evidence.size),
    )


def _shares(weights: Floats) -> Floats:
    return weights / max(float(weights.sum()), 1e-9)
