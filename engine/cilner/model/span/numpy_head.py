"""`SpanModel.find` in numpy, for fast exports."""

import numpy as np

from cilner.model.numpy_head import Floats, Linear, NumpyHead, Weights, sigmoid, softmax
from cilner.model.span.lexicon import Lexicon, multiply_odds
from cilner.model.tagger import Found
from cilner.model.windows import Indices, Window


class Spans(NumpyHead):
    """The network projects each piece for the span head, and then for the types' profiles."""

    @staticmethod
    def split(saved: Weights) -> tuple[Linear, Weights]:
        rest = dict(saved)
        head, profiles = rest.pop("project.weight"), rest.pop("profiles.weights")
        by_aspect = profiles.reshape(len(profiles), -1, head.shape[1]).swapaxes(0, 1)
        depths, last_only = int(rest.pop("depths")[0]), np.vstack([*by_aspect])
        # The head reads the sum of the depths, and the profiles the last of them.
        before = ((0, 0), ((depths - 1) * head.shape[1], 0))
        project = np.vstack([np.tile(head, depths) / depths**0.5, np.pad(last_only, before)])
        return (project, np.zeros(len(project), np.float32)), rest

    def find(self, outputs: Floats, window: Window) -> list[Found]:
        spans = window.spans(self.longest)
        first, last = window.bounds[spans[:, 0]], window.bounds[spans[:, 1] + 1] - 1
        for_head, for_profiles = np.split(outputs, [5 * self.weights["rows"].shape[1]], axis=1)
        if "shapes" in self.weights:  # Not before format 3.
            for_head = for_head + self.weights["shapes"][window.shapes]
        logits = self._classify(for_head, first, last, np.diff(spans)[:, 0] + 1)
        if self.weights["exclusive"]:
            scores = softmax(np.column_stack([logits, np.zeros_like(logits[:, 0])]))[:, :-1]
        else:
            scores = sigmoid(logits)
        likely = scores.sum(axis=1) >= self.weights["worth_a_profile"]
        logits = self._discriminants(for_profiles, first[likely], last[likely])
        scores[likely] = self._rescore(scores[likely], logits)
        implies = self.weights["profiles.implies"]
        if "lexicon.gains" in self.weights:  # Not before format 4.
            known, factors = Lexicon.from_arrays(self.weights).look_up(
                window.phrase_keys(spans), tuple(self.weights["lexicon.gains"]), implies
            )
            scores[known] = multiply_odds(scores[known], factors)
        return self._reaching(scores @ implies, spans, window)

    def _classify(self, pieces: Floats, first: Indices, last: Indices, words: Indices) -> Floats:
        weights = self.weights
        opening, before, closing, after, inside = np.split(pieces, 5, axis=1)
        opening[1:] += before[:-1]
        closing[:-1] += after[1:]
        sums = _means(inside, first, last) + opening[first] + closing[last]
        sums += weights["length.weight"][np.searchsorted(weights["length_buckets"], words)]
        sums -= sums.mean(axis=1, keepdims=True)
        sums /= np.sqrt(np.square(sums).mean(axis=1, keepdims=True) + 1e-5)
        vectors = _gelu(sums * weights["norm.weight"] + weights["norm.bias"])
        return np.asarray(vectors @ weights["rows"].T + weights["bias"])

    def _discriminants(self, pieces: Floats, first: Indices, last: Indices) -> Floats:
        inside, closing, outside = np.split(pieces, 3, axis=1)
        reach, end = self.weights["surrounding_pieces"].astype(int), len(pieces) - 1
        share = self.weights["neighbour_share"]
        around = _means(outside, (first - reach).clip(0), (last + reach).clip(max=end))
        neighbours = outside[(first - 1).clip(0)] + outside[(last + 1).clip(max=end)]
        own = _means(inside, first, last) + closing[last] + self.weights["profiles.offsets"]
        return np.asarray(own + (1 - 2 * share) * around + share * neighbours)

    def _rescore(self, scores: Floats, logits: Floats) -> Floats:
        described = self.weights["profiles.counts"] > 0
        logits = logits + self.weights["row_weight"] * np.log(scores.clip(1e-9))
        shares = softmax(np.where(described, logits, -1e9)) * described
        entity = (scores * described).sum(axis=1, keepdims=True)
        return np.asarray(entity * shares + scores * ~described)


def _means(rows: Floats, first: Indices, last: Indices) -> Floats:
    running = rows.cumsum(axis=0)
    sums = running[last] - (running - rows)[first]
    return np.asarray(sums / (last - first + 1)[:, None].astype(np.float32))


def _gelu(x: Floats) -> Floats:
    """numpy has no erf. This is within 0.001 of it."""
    return np.asarray(0.5 * x * (1 + np.tanh(0.7978846 * x * (1 + 0.044715 * x * x))))
