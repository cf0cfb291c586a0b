"""The tags that a correction is to give, in the adopted model's own scheme."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cilner.adopt.corrections import Reading
from cilner.adopt.verdicts import judge
from cilner.data import Document, Span
from cilner.model.windows import Flags, Indices
from cilner.text.tags import OUTSIDE, split_tag, tags_to_spans

# The roles that a word may take, best first, by whether it starts and ends its entity.
_ROLES = {
    (True, True): ("U", "B", "I", ""),
    (True, False): ("B", "I", ""),
    (False, False): ("I", "", "B"),
    (False, True): ("L", "I", "", "B"),
}


class Targets(NamedTuple):
    """With a value for each word."""

    tags: Indices
    vouched: Flags
    doubtful: Flags
    wrong: Flags
    """Whether it is in an entity that the model missed, or should not have found."""
    broken: Flags
    """Whether the model starts an entity there with an inner tag, though its scheme forbids it."""
    denied_rule: Flags
    """Whether a ruler starts an entity there that a person denied."""


class Scheme:
    """In IOB1 an entity starts with an inner tag, which only the model's answers can show."""

    def __init__(self, tags: Sequence[str], readings: Iterable[Reading]) -> None:
        self._tags = tags
        self._roles: dict[str, dict[str, int]] = {}
        for index, (role, label) in enumerate(map(split_tag, tags)):
            if label:
                self._roles.setdefault(label, {})[role] = index
        starts = [flag for reading in readings for flag in self._read(reading).values()]
        self._starts_inside = 2 * sum(starts) > len(starts)

    def targets(self, document: Document, reading: Reading) -> Targets:
        found = self._read(reading)
        entities, vouched, doubtful = judge(document, reading.offsets, found, self._roles)
        tags = np.full(len(vouched), self._tags.index(OUTSIDE))
        wrong, broken, denied = np.zeros((3, len(vouched)), bool)
        ends = {(span.end, span.label) for span in entities}
        for span in entities:
            goes_on = span.start == 0 and not reading.is_start and found.get(span, False)
            opens = not goes_on and (not self._starts_inside or (span.start, span.label) in ends)
            for word in range(span.start, span.end):
                wanted = _ROLES[opens and word == span.start, word == span.end - 1]
                own = self._roles[span.label]
                tags[word] = next((own[role] for role in wanted if role in own), min(own.values()))
        for span in found.keys() ^ entities:
            wrong[span.start : span.end] = True
        if not self._starts_inside:
            broken[[span.start for span, is_inner in found.items() if is_inner]] = True
        for span in reading.ruled:
            denied[span.start] = span not in entities
            wrong[span.start : span.end], doubtful[span.start : span.end] = False, True
        return Targets(tags, vouched, doubtful, wrong, broken, denied)

    def _read(self, reading: Reading) -> dict[Span, bool]:
        """The model's entities, and for each whether it starts with an inner tag."""
        tags = [self._tags[tag] for tag in reading.logits.argmax(axis=1).tolist()]
        return {s: split_tag(tags[s.start])[0] in ("I", "L") for s in tags_to_spans(tags)}
