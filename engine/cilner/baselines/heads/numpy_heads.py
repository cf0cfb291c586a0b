"""The published methods' heads in numpy, for fast exports."""

import numpy as np

from cilner.baselines.heads.tag_paths import BIO, IO, best_bio_path, merge_heads, read_path
from cilner.model.numpy_head import Floats, Linear, NumpyHead, Weights, sigmoid, softmax
from cilner.model.tagger import Found
from cilner.model.windows import Window


class Pairs(NumpyHead):
    @staticmethod
    def split(saved: Weights) -> tuple[Linear, Weights]:
        return _as_linear(saved["rows"]), {}

    def find(self, outputs: Floats, window: Window) -> list[Found]:
        words = outputs[window.bounds[:-1]].reshape(len(window.offsets), len(self.floors), 2, -1)
        firsts, lasts = self._place(words.transpose(2, 1, 0, 3))
        logits = firsts @ lasts.swapaxes(1, 2) / firsts.shape[-1] ** 0.5
        spans = window.spans(len(words))
        return self._reaching(sigmoid(logits[:, spans[:, 0], spans[:, 1]].T), spans, window)

    def _place(self, vectors: Floats) -> Floats:
        return vectors


class RotaryPairs(Pairs):
    def _place(self, vectors: Floats) -> Floats:
        words, width = vectors.shape[-2:]
        angles = np.arange(words)[:, None] * 10_000 ** (-np.arange(0, width, 2) / width)
        turned = np.ascontiguousarray(vectors).view(np.complex64) * np.exp(1j * angles)
        return np.asarray(turned.astype(np.complex64).view(np.float32))


class Tags(NumpyHead):
    @staticmethod
    def split(saved: Weights) -> tuple[Linear, Weights]:
        outside = saved["outside"]
        maps = np.vstack([outside, saved["rows"].reshape(-1, outside.shape[1])])
        return _as_linear(maps), {"steps": saved["steps"]}

    def find(self, outputs: Floats, window: Window) -> list[Found]:
        logits = outputs[window.bounds[:-1]]
        path = best_bio_path(logits)
        return read_path(
            window, path, softmax(logits)[np.arange(len(path)), path], BIO, self.floors
        )


class StepTags(Tags):
    def find(self, outputs: Floats, window: Window) -> list[Found]:
        steps = self.weights["steps"].repeat(BIO)
        outside, tags = np.split(outputs[window.bounds[:-1]], [-len(steps)], axis=1)
        own = np.where(np.arange(outside.shape[1])[:, None] == steps, tags[:, None], -np.inf)
        shares = softmax(np.concatenate([outside[:, :, None], own], axis=2))
        path, scores = merge_heads(shares.argmax(axis=2), shares.max(axis=2))
        return read_path(window, path, scores, BIO, self.floors)


class Prototypes(NumpyHead):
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
        shares = softmax(np.where(prototypes.any(axis=1), logits, -np.inf))
        return read_path(window, shares.argmax(axis=1), shares.max(axis=1), IO, self.floors)


HEADS: dict[str, type[NumpyHead]] = {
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
