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

LENGTH_BUCKETS = (1, 2, 3, 4, 5, 6, 8, 12, 20)
SCORE_TEMPERATURE = 0.1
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

    def _reaching(self, logits: Floats, spans: Indices, window: Window) -> list[Found]:
        """Only the few logits that pass are turned into scores, so a type costs next to nothing."""
        floors = self.floors.clip(1e-30, 1)
        with np.errstate(divide="ignore"):
            at, rows = (logits >= np.log(floors / (1 - floors))).nonzero()
        scores = (1 + np.tanh(logits[at, rows] / 2)) / 2
        starts, ends = window.characters(spans[at]).T.tolist()
        return list(zip(starts, ends, rows.tolist(), scores.tolist(), strict=True))

    def _along(self, path: Indices, scores: Floats, window: Window, scheme: int) -> list[Found]:
        return [f for f in read_path(window, path, scores, scheme) if f[3] >= self.floors[f[2]]]


class Spans(Head):
    @staticmethod
    def split(saved: Weights) -> tuple[Linear, Weights]:
        rest = dict(saved)
        project = rest.pop("project.weight")
        return (project, np.zeros(len(project), np.float32)), rest

    def find(self, outputs: Floats, window: Window) -> list[Found]:
        weights, spans = self.weights, window.spans(self.longest)
        opening, before, closing, after, inside = np.split(outputs, 5, axis=1)
        opening[1:] += before[:-1]
        closing[:-1] += after[1:]
        running = inside.cumsum(axis=0)
        first, last = window.bounds[spans[:, 0]], window.bounds[spans[:, 1] + 1] - 1
        sums = running[last] - (running - inside)[first]
        sums /= (last - first + 1)[:, None].astype(np.float32)
        sums += opening[first] + closing[last]
        sums += weights["length.weight"][np.searchsorted(LENGTH_BUCKETS, np.diff(spans)[:, 0] + 1)]
        sums -= sums.mean(axis=1, keepdims=True)
        sums /= np.sqrt(np.square(sums).mean(axis=1, keepdims=True) + 1e-5)
        vectors = _gelu(sums * weights["norm.weight"] + weights["norm.bias"])
        return self._reaching(vectors @ weights["rows"].T + weights["bias"], spans, window)


class Pairs(Head):
    @staticmethod
    def split(saved: Weights) -> tuple[Linear, Weights]:
        return _as_linear(saved["rows"]), {}

    def find(self, outputs: Floats, window: Window) -> list[Found]:
        words = outputs[window.bounds[:-1]].reshape(len(window.offsets), len(self.floors), 2, -1)
        firsts, lasts = self._place(words.transpose(2, 1, 0, 3))
        logits = firsts @ lasts.swapaxes(1, 2) / firsts.shape[-1] ** 0.5
        spans = window.spans(len(words))
        return self._reaching(logits[:, spans[:, 0], spans[:, 1]].T, spans, window)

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
        return None, {"prototypes": prototypes / np.float32(SCORE_TEMPERATURE * max(gap, 1e-4))}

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


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12))


def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def _gelu(x: Floats) -> Floats:
    """numpy has no erf. This is within 0.001 of it."""
    return np.asarray(0.5 * x * (1 + np.tanh(0.7978846 * x * (1 + 0.044715 * x * x))))
