"""Each family's head in numpy, which reads a window's spans off the network's output.

An export is checked against its source, so a head here cannot differ from its original unnoticed.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from cilner.fast.runtime import Floats
from cilner.model.tag_paths import BIO, IO, best_bio_path, merge_heads, read_path
from cilner.model.windows import Indices, Window

Found = tuple[int, int, int, float]
Weights = dict[str, Floats]
Linear = tuple[Floats, Floats]

_ABSENT = -1e4


@dataclass(frozen=True)
class Head(ABC):
    weights: Weights
    floors: Floats
    longest: int

    @staticmethod
    @abstractmethod
    def split(saved: Weights) -> tuple[Linear | None, Weights]:
        """From the torch head's weights: a layer for the network to apply, and `weights`."""

    @abstractmethod
    def find(self, outputs: Floats, window: Window) -> list[Found]: ...

    def _reaching(self, scores: Floats, spans: Indices, window: Window) -> list[Found]:
        at, rows = (scores >= self.floors).nonzero()
        starts, ends = window.characters(spans[at]).T.tolist()
        return list(zip(starts, ends, rows.tolist(), scores[at, rows].tolist(), strict=True))

    def _along(self, path: Indices, scores: Floats, window: Window, scheme: int) -> list[Found]:
        return [f for f in read_path(window, path, scores, scheme) if f[3] >= self.floors[f[2]]]


class Spans(Head):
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
            scores = _softmax(np.column_stack([logits, np.zeros_like(logits[:, 0])]))[:, :-1]
        else:
            scores = _sigmoid(logits)
        likely = scores.sum(axis=1) >= self.weights["worth_a_profile"]
        merits = self._merits(for_profiles, first[likely], last[likely])
        scores[likely] = self._rescore(scores[likely], merits)
        return self._reaching(scores @ self.weights["profiles.implies"], spans, window)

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

    def _merits(self, pieces: Floats, first: Indices, last: Indices) -> Floats:
        inside, closing, outside = np.split(pieces, 3, axis=1)
        reach, end = self.weights["surrounding_pieces"].astype(int), len(pieces) - 1
        share = self.weights["neighbour_share"]
        around = _means(outside, (first - reach).clip(0), (last + reach).clip(max=end))
        neighbours = outside[(first - 1).clip(0)] + outside[(last + 1).clip(max=end)]
        own = _means(inside, first, last) + closing[last] + self.weights["profiles.offsets"]
        return np.asarray(own + (1 - 2 * share) * around + share * neighbours)

    def _rescore(self, scores: Floats, merits: Floats) -> Floats:
        described = self.weights["profiles.counts"] > 0
        merits = merits + self.weights["row_weight"] * np.log(scores.clip(1e-9))
        shares = _softmax(np.where(described, merits, -1e9)) * described
        entity = (scores * described).sum(axis=1, keepdims=True)
        return np.asarray(entity * shares + scores * ~described)


class Pairs(Head):
    @staticmethod
    def split(saved: Weights) -> tuple[Linear, Weights]:
        return _as_linear(saved["rows"]), {}

    def find(self, outputs: Floats, window: Window) -> list[Found]:
        words = outputs[window.bounds[:-1]].reshape(len(window.offsets), len(self.floors), 2, -1)
        firsts, lasts = self._place(words.transpose(2, 1, 0, 3))
        logits = firsts @ lasts.swapaxes(1, 2) / firsts.shape[-1] ** 0.5
        spans = window.spans(len(words))
        return self._reaching(_sigmoid(logits[:, spans[:, 0], spans[:, 1]].T), spans, window)

    def _place(self, vectors: Floats) -> Floats:
        return vectors


class RotaryPairs(Pairs):
    def _place(self, vectors: Floats) -> Floats:
        words, width = vectors.shape[-2:]
        angles = np.arange(words)[:, None] * 10_000 ** (-np.arange(0, width, 2) / width)
        turned = np.ascontiguousarray(vectors).view(np.complex64) * np.exp(1j * angles)
        return np.asarray(turned.astype(np.complex64).view(np.float32))


class Tags(Head):
    @staticmethod
    def split(saved: Weights) -> tuple[Linear, Weights]:
        outside = saved["outside"]
        maps = np.vstack([outside, saved["rows"].reshape(-1, outside.shape[1])])
        return _as_linear(maps), {"steps": saved["steps"]}

    def find(self, outputs: Floats, window: Window) -> list[Found]:
        logits = outputs[window.bounds[:-1]]
        path = best_bio_path(logits)
        return self._along(path, _softmax(logits)[np.arange(len(path)), path], window, BIO)


class StepTags(Tags):
    def find(self, outputs: Floats, window: Window) -> list[Found]:
        steps = self.weights["steps"].repeat(BIO)
        outside, tags = np.split(outputs[window.bounds[:-1]], [-len(steps)], axis=1)
        own = np.where(np.arange(outside.shape[1])[:, None] == steps, tags[:, None], _ABSENT)
        shares = _softmax(np.concatenate([outside[:, :, None], own], axis=2))
        return self._along(*merge_heads(shares.argmax(axis=2), shares.max(axis=2)), window, BIO)


class Prototypes(Head):
    @staticmethod
    def split(saved: Weights) -> tuple[None, Weights]:
        prototypes = _unit(saved["prototypes"])
        present = prototypes[prototypes.any(axis=1)]
        gap = (1 - present @ present.T).sum() / max(len(present) * (len(present) - 1), 1)
        sharpened = prototypes / (saved["score_temperature"] * max(gap, 1e-4))
        return None, {"prototypes": sharpened.astype(np.float32)}

    def find(self, outputs: Floats, window: Window) -> list[Found]:
        prototypes = self.weights["prototypes"]
        logits = _unit(outputs[window.bounds[:-1]]) @ prototypes.T
        shares = _softmax(np.where(prototypes.any(axis=1), logits, -np.inf))
        return self._along(shares.argmax(axis=1), shares.max(axis=1), window, IO)


HEADS: dict[str, type[Head]] = {
    "spans": Spans,
    "pairs": Pairs,
    "rotary-pairs": RotaryPairs,
    "tags": Tags,
    "tags-by-step": StepTags,
    "prototypes": Prototypes,
    "bare-prototypes": Prototypes,
}


def _as_linear(maps: Floats) -> Linear:
    """The last number of each map is its bias."""
    flat = maps.reshape(-1, maps.shape[-1])
    return flat[:, :-1].copy(), flat[:, -1].copy()


def _means(rows: Floats, first: Indices, last: Indices) -> Floats:
    running = rows.cumsum(axis=0)
    sums = running[last] - (running - rows)[first]
    return np.asarray(sums / (last - first + 1)[:, None].astype(np.float32))


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12))


def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def _gelu(x: Floats) -> Floats:
    """numpy has no erf. This is within 0.001 of it."""
    return np.asarray(0.5 * x * (1 + np.tanh(0.7978846 * x * (1 + 0.044715 * x * x))))
