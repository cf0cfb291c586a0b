"""What people's corrections add to an adopted model's logits. Applying them needs only numpy.

A correction is a sum of Gaussian kernels round words that people checked, so it fades with the
distance from them. A gate also turns it off in text of another kind.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, fields
from functools import lru_cache
from hashlib import blake2b
from itertools import count, takewhile
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy

from cilner.data import Span
from cilner.model.numpy_head import Floats, softmax
from cilner.model.windows import Flags, Indices
from cilner.text.tags import OUTSIDE, split_tag

_PREFIX = "adopted-correction-"
_PART = _PREFIX + "{}.safetensors"
# A word's state starts with a hash of it, as a model may give all places nearly one state.
SPELLING_WIDTH = 64
Ranges = Sequence[tuple[int, int]]


class Reading(NamedTuple):
    """What an adopted model makes of a stretch of words, with a line for each."""

    offsets: Indices
    logits: Floats
    states: Floats
    is_start: bool = True
    """False if an entity may go on from the stretch before."""
    ruled: Sequence[Span] = ()
    """The entities that a ruler made, by their words. No correction changes those."""


@dataclass(frozen=True, slots=True)
class Space:
    """Where words are compared: by their state, their tags, and the words on both sides."""

    mean: Floats
    deviation: Floats
    scales: Floats
    """Of the state, the three words' spelling, the tags' probabilities, and their logits."""
    gate_words: Indices
    """The gate judges about this many words at a time."""
    narrow: Floats
    """The narrow kernel's weight, and the power of the broad one that it is."""

    def kernel(self, points: Floats, centres: Floats) -> Floats:
        """The broad part learns what mistakes share. The narrow part holds the exceptions."""
        logs = points @ centres.T
        logs -= np.einsum("ij,ij->i", points, points)[:, None] / 2
        logs -= np.einsum("ij,ij->i", centres, centres) / 2
        weight, power = self.narrow
        return np.asarray(np.exp(logs) + weight * np.exp(power * logs))

    def place(self, reading: Reading, outside: int) -> Floats:
        of_state, of_phrase, of_tags, of_logits = self.scales
        tags = softmax(of_logits * reading.logits)
        edge = np.eye(1, tags.shape[1], outside, dtype=np.float32)
        tags = of_tags * np.vstack([edge, tags, edge])
        states = of_state * unit((reading.states - self.mean) / self.deviation)
        hashes = np.pad(reading.states[:, :SPELLING_WIDTH], ((1, 1), (0, 0)), constant_values=1)
        phrases = of_phrase * unit(hashes[:-2] * hashes[1:-1] * hashes[2:])
        return np.hstack([states, phrases, tags[:-2], tags[1:-1], tags[2:]])

    def summarise(self, reading: Reading) -> tuple[Floats, Indices]:
        """The mean state of each part that the gate judges, and the part that each word is in."""
        words = len(reading.states)
        number = math.ceil(words / self.gate_words[0])
        parts = np.arange(words) * number // words
        means = [
            own.mean(axis=0)
            for own in np.split(reading.states, parts.searchsorted(range(1, number)))
        ]
        return np.stack(means), parts


@dataclass(frozen=True, slots=True)
class Gate:
    """A linear classifier of mean states, which gives 1 for like text and 0 for other text."""

    mean: Floats
    deviation: Floats
    direction: Floats
    ramp: Floats
    """The scores at which it starts to open, and at which it is open."""

    def __call__(self, means: Floats) -> Floats:
        scores = unit((means - self.mean) / self.deviation) @ self.direction
        return np.asarray(np.interp(scores, self.ramp, [0, 1]), np.float32)


@dataclass(frozen=True, slots=True)
class Correction:
    space: Space
    gate: Gate
    centres: Floats
    weights: Floats
    """What each centre adds to each tag's logit."""
    penalty: Floats
    """For an inner tag that continues no entity."""

    def apply(self, reading: Reading, tags: Sequence[str]) -> Reading:
        means, parts = self.space.summarise(reading)
        likeness = self.gate(means)[parts]
        if not likeness.any():
            return reading
        nearness = self.space.kernel(self.space.place(reading, tags.index(OUTSIDE)), self.centres)
        logits = reading.logits + likeness[:, None] * (nearness @ self.weights)
        _mend(logits, self.penalty * likeness, tuple(tags), is_start=reading.is_start)
        return reading._replace(logits=logits)

    def to_bytes(self) -> bytes:
        groups: dict[str, Space | Gate] = {"space": self.space, "gate": self.gate}
        arrays = {
            f"{n}.{f.name}": getattr(own, f.name) for n, own in groups.items() for f in fields(own)
        }
        arrays |= {
            "centres": self.centres.astype(np.float16),
            "weights": self.weights,
            "penalty": self.penalty,
        }
        return safetensors.numpy.save({n: np.ascontiguousarray(own) for n, own in arrays.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        arrays = safetensors.numpy.load(content)
        space = Space(*(arrays[f"space.{field.name}"] for field in fields(Space)))
        gate = Gate(*(arrays[f"gate.{field.name}"] for field in fields(Gate)))
        centres = arrays["centres"].astype(np.float32)
        return cls(space, gate, centres, arrays["weights"], arrays["penalty"])


class Correctable:
    """The part of an adopted model that holds its corrections, which apply in order."""

    tags: list[str]
    corrections: Sequence[Correction] = ()

    def with_corrections(self, corrections: Iterable[Correction]) -> Self:
        """The same model, sharing its weights."""
        other = copy(self)
        other.corrections = tuple(corrections)
        return other

    def correct(self, reading: Reading) -> Reading:
        for correction in self.corrections:
            reading = correction.apply(reading, self.tags)
        return reading

    def correction_parts(self) -> dict[str, bytes]:
        return {_PART.format(i): own.to_bytes() for i, own in enumerate(self.corrections, 1)}


def corrections_in(parts: Mapping[str, bytes]) -> tuple[Correction, ...]:
    names = takewhile(parts.__contains__, map(_PART.format, count(1)))
    return tuple(Correction.from_bytes(parts[name]) for name in names)


def is_correction(part: str) -> bool:
    return part.startswith(_PREFIX)


def touches(start: int, end: int, ranges: Ranges) -> bool:
    return any(start < last and first < end for first, last in ranges)


@lru_cache(maxsize=50_000)
def signs(text: str, count: int) -> Floats:
    """Like random numbers, so that unlike texts are nearly at right angles."""
    digest = blake2b(text.encode(), digest_size=count // 8).digest()
    return np.unpackbits(np.frombuffer(digest, np.uint8)).astype(np.float32) * 2 - 1


def unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-6))


@lru_cache(maxsize=8)
def continues_nothing(tags: tuple[str, ...]) -> Flags:
    """[a, b]: tag b is an inner or last one, and cannot follow a."""
    split = [*map(split_tag, tags)]
    return np.array(
        [
            [
                role in ("I", "L") and before not in (("B", label), ("I", label))
                for role, label in split
            ]
            for before in split
        ]
    )


def _mend(logits: Floats, penalties: Floats, tags: tuple[str, ...], *, is_start: bool) -> None:
    """Finds the best path by Viterbi, and gives its tags their words' highest logits."""
    broken, best = continues_nothing(tags), logits.argmax(axis=1)
    first = broken[tags.index(OUTSIDE)] & is_start
    if not (penalties.any() and (first[best[0]] or broken[best[:-1], best[1:]].any())):
        return
    totals, choices = logits[0] - penalties[0] * first, []
    for line, penalty in zip(logits[1:], penalties[1:], strict=True):
        paths = totals[:, None] - penalty * broken
        choices.append(paths.argmax(axis=0))
        totals = paths.max(axis=0) + line
    path = [totals.argmax()]
    for choice in reversed(choices):
        path.append(choice[path[-1]])
    words, chosen = np.arange(len(best)), path[::-1]
    logits[words, chosen], logits[words, best] = logits[words, best], logits[words, chosen]
