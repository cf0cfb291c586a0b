"""Adds an update's marks to the streaming LDA that holds the types' profiles."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cilner.model.span.model import SpanModel
from cilner.model.windows import Flags, Indices
from cilner.train.constraints import LabelConstraints
from cilner.train.examples import Example, windows_of
from cilner.train.task import Task

MARKS_AT_ONCE = 2000
# Text that was chosen for a new type has few entities of the adopted types, so their counts
# understate their priors. Counts from ordinary text are fair, and scaling those would hide the
# new type, so the scale falls to 1 as such text is read.
ADOPTED_PRIOR_SCALE = 10.0
ORDINARY_EXAMPLES_FOR_NO_SCALE = 300


class LDAUpdate:
    """Collects the marks' features as the text is read, and fits them once new types have rows."""

    def __init__(self, model: SpanModel, constraints: LabelConstraints) -> None:
        self._model = model
        self._implies = constraints.implies
        described = model.profiles.counts.cpu().numpy() > 0
        self._unfitted: Flags = ~constraints.inherited
        self._unfitted[: len(described)] |= ~described
        self._collected: dict[Example, tuple[Tensor, Tensor]] = {}

    def collect(self, examples: Sequence[Example], states: Tensor) -> None:
        marks = [self._uncounted(example) for example in examples]
        windows = windows_of(examples)
        features = self._model.describe(states, windows, [own[:, :2] for own in marks]).cpu()
        by_example = features.split([len(own) for own in marks])
        for example, own, described in zip(examples, marks, by_example, strict=True):
            self._collected[example] = described, torch.from_numpy(own[:, 2])

    def finish(self, task: Task, new: Sequence[Example], *, enabled: bool) -> None:
        """`new` are the examples of the new text, with no copies."""
        profiles, device = self._model.profiles, self._model.device
        features, rows = (torch.cat(own) for own in zip(*self._collected.values(), strict=True))
        self._collected.clear()
        for part in zip(features.split(MARKS_AT_ONCE), rows.split(MARKS_AT_ONCE), strict=True):
            profiles.partial_fit(*(own.to(device) for own in part))
        if not enabled:
            profiles.counts.zero_()
        profiles.ordinary_examples += _count_ordinary(new, task)
        share = min(profiles.ordinary_examples.item() / ORDINARY_EXAMPLES_FOR_NO_SCALE, 1)
        scales = np.where(task.is_adopted, ADOPTED_PRIOR_SCALE ** (1 - share), 1).astype(np.float32)
        profiles.solve(torch.from_numpy(self._implies), torch.tensor(scales, device=device))

    def _uncounted(self, example: Example) -> Indices:
        """Each mark counts once: in its own window, in one update, and as its narrowest type."""
        marks, owned = example.marks, example.window.owned
        wanted = np.vstack([example.pending, marks[self._unfitted[marks[:, 2]]]])
        wanted = np.unique(
            wanted[(wanted[:, 0] >= owned.start) & (wanted[:, 0] < owned.stop)], axis=0
        )
        same_span = (marks[:, None, :2] == wanted[:, :2]).all(axis=2)
        narrower = self._implies[np.ix_(marks[:, 2], wanted[:, 2])] & (marks[:, 2:] != wanted[:, 2])
        return np.asarray(wanted[~(same_span & narrower).any(axis=0)])


def _count_ordinary(examples: Sequence[Example], task: Task) -> int:
    """By how many the examples that lack a type outnumber those that hold it, for the rarest."""
    surplus = np.zeros(len(task.labels), np.int64)
    for example in examples:
        checked = example.checks[:, 2]
        surplus[checked] += np.where(np.isin(checked, example.marks[:, 2]), -1, 1)
    return int(surplus[~task.is_adopted].max(initial=0))
