"""What the evidence leads one to expect, before any passage is checked."""

import numpy as np

from cilner.audit.evidence import Evidence, Floats

# Scores are overconfident, so their log odds are halved or so, and clipped.
SLOPE = 0.7
MOST_LOG_ODDS = 5.0
# The mentions that are no span of the evidence, for each that is, by where they lie: beside a
# candidate, in passages whose words suggest one, and anywhere.
BESIDE_CANDIDATES = 0.2
BY_SIGNS = 0.15
ANYWHERE = 0.04
# A passage's share of `BY_SIGNS` is inverse to its rank, which starts from this part of the corpus.
TOP_RANK = 0.01


def log_odds(evidence: Evidence) -> Floats:
    """For each span, those of its being right."""
    score = np.clip(evidence.score, 1e-6, 1 - 1e-6)
    return np.asarray(SLOPE * np.clip(np.log(score / (1 - score)), -MOST_LOG_ODDS, MOST_LOG_ODDS))


def probability(evidence: Evidence) -> Floats:
    return 1 / (1 + np.exp(-log_odds(evidence)))


def sign_rank(evidence: Evidence) -> Floats:
    """From near 0, for the passage with the most signs, to about 1."""
    rank = np.argsort(np.argsort(-evidence.sign, kind="stable"))
    return rank / len(rank) + TOP_RANK


def unforeseen(evidence: Evidence) -> tuple[Floats, Floats]:
    """By passage, the mentions that are no span, for each one in the corpus that is.

    The first array counts those that the model gave some score to, and the second the rest.
    """
    spans = np.bincount(evidence.passage, np.sqrt(evidence.score), len(evidence.size))
    return (
        BESIDE_CANDIDATES * _shares(spans + evidence.overruled),
        BY_SIGNS * _shares(1 / sign_rank(evidence)) + ANYWHERE * _shares(evidence.size),
    )


def _shares(weights: Floats) -> Floats:
    return weights / max(float(weights.sum()), 1e-9)
