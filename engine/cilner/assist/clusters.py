"""Groups of unmarked names that are used alike.

What nobody marked is not all background: entities of types yet to be defined lie in it, together.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import log

import numpy as np

from cilner.assist.features import Floats, Words
from cilner.assist.names import NameFinder
from cilner.assist.view import PassageRange
from cilner.model.windows import Indices
from cilner.progress import OnProgress, Stage

MOST_PHRASES = 6_000
FEWEST_PHRASES = 5
MOST_GROUPS = 80
LARGE_GROUP = 40
DIMENSIONS = 96
ROUNDS = 20
SAME_GROUP = 0.6


@dataclass(slots=True)
class Name:
    """A phrase, at the first place where it was seen."""

    document_id: int
    start: int
    end: int
    is_capitalised: bool
    count: int = 0


@dataclass(frozen=True, slots=True)
class Group:
    members: tuple[Name, ...]
    """The most typical first."""
    cohesion: float

    @property
    def worth(self) -> float:
        """Tight groups of many names come first. Small words are less often entities."""
        capitalised = sum(name.is_capitalised for name in self.members) / len(self.members)
        return self.cohesion * log(min(len(self.members), LARGE_GROUP)) * (0.9 + 0.1 * capitalised)


def find_groups(
    passages: Mapping[PassageRange, Words], is_rare: Callable[[str], bool], on_progress: OnProgress
) -> list[Group]:
    """The best first, though one that is like an earlier one has to wait."""
    names, vectors = _collect(passages, NameFinder(passages.values(), is_rare), on_progress)
    if len(names) < FEWEST_PHRASES:
        return []
    points = _project(vectors)
    groups, centres = [], []
    for members in _partition(points):
        centres.append(_unit(points[members].mean(axis=0)))
        likeness = points[members] @ centres[-1]
        cohesion = round(float(likeness.mean().clip(0, 1)), 3)
        groups.append(Group(tuple(names[i] for i in members[np.argsort(-likeness)]), cohesion))
    worth, repetition = np.array([group.worth for group in groups]), np.zeros(len(groups))
    ordered = []
    for _ in groups:
        best = int((worth - repetition).argmax())
        ordered.append(groups[best])
        worth[best] = -np.inf
        repetition = np.maximum(repetition, np.array(centres) @ centres[best])
    return ordered


def _collect(
    passages: Mapping[PassageRange, Words], finder: NameFinder, on_progress: OnProgress
) -> tuple[list[Name], Floats]:
    """Each distinct name, and its average vector."""
    names: dict[str, Name] = {}
    sums: dict[str, Floats] = {}
    stage = Stage(on_progress, "Looking for names", len(passages))
    for place, words in passages.items():
        vectors = words.vectors
        for first, last in finder.find(words):
            start, end = int(words.offsets[first, 0]), int(words.offsets[last, 1])
            phrase = words.text[start:end]
            key = " ".join(phrase.casefold().split())
            if key not in names and len(names) < MOST_PHRASES:
                at = place.start + start, place.start + end
                names[key] = Name(place.document_id, *at, phrase != phrase.lower())
                sums[key] = np.zeros_like(vectors[0])
            if key in names:
                names[key].count += 1
                # A name's last word often says what it is: "Airport", "Act", "River".
                sums[key] += (vectors[first : last + 1].mean(axis=0) + vectors[last]) / 2
        stage.advance()
    return list(names.values()), np.array([sums[key] / name.count for key, name in names.items()])


def _project(vectors: Floats) -> Floats:
    """Unit vectors along the main axes, damped so that the largest few do not decide alone."""
    centred = (vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-6)
    spread, axes = np.linalg.eigh(centred.T @ centred)
    spread, axes = spread[-DIMENSIONS:].clip(1e-6), axes[:, -DIMENSIONS:]
    return _unit(centred @ axes / spread**0.25)


def _partition(points: Floats) -> Iterator[Indices]:
    """K-means by angle, with more groups than are wanted, and then those that are alike joined."""
    count = int(np.clip(min(np.sqrt(len(points)), len(points) / 10), 1, MOST_GROUPS))
    centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    for _ in range(ROUNDS):
        belongs = np.eye(count, dtype=np.float32)[(points @ centres.T).argmax(axis=1)]
        centres = _unit(belongs.T @ points)
    groups = [np.flatnonzero(column) for column in belongs.T if column.any()]
    while len(groups) > 1:
        centres = _unit(np.array([points[group].mean(axis=0) for group in groups]))
        likeness = np.triu(centres @ centres.T, 1)
        one, other = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[one, other] < SAME_GROUP:
            break
        groups[one] = np.concatenate([groups[one], groups.pop(other)])
    return (group for group in groups if len(group) >= FEWEST_PHRASES)


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9
    return vectors / lengths
