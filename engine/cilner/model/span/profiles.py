"""Which of the types an entity is, told by linear discriminant analysis of its marks.

Types that were marked in different steps never meet in training, so their rows tell them apart
badly. A type's mean, and the scatter that all types share, need only each type's own marks. They
are sums, so they are kept exactly from update to update, with no text.
"""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

# A span is described by its pieces' mean, its last piece, and its surroundings.
ASPECTS = 3
SURROUNDING_PIECES = 16
NEIGHBOUR_SHARE = 1 / 6
# There are about as many features as marks, so their correlations are only half believed.
SHRINKAGE = 1.0
TEMPERATURE = 5.0
# The mean of a few marks lies far out by chance alone. With this many it is half believed.
MARKS_OF_DOUBT = 10
# How much a type's own row counts beside its profile.
ROW_WEIGHT = 0.3
ROW_WEIGHT_IN_FORMAT_2 = 0.6


class Profiles(nn.Module):
    counts: Tensor
    means: Tensor
    scatter: Tensor
    weights: Tensor
    offsets: Tensor
    row_weight: Tensor
    implies: Tensor
    """[a, b]: an entity of type a is also of type b."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        super().__init__()
        unsaved = {"row_weight": torch.tensor([ROW_WEIGHT_IN_FORMAT_2])}
        for name, tensor in {**unsaved, **tensors}.items():
            self.register_buffer(name, tensor)

    @classmethod
    def empty(cls, encoder_width: int, types: int) -> Self:
        width = ASPECTS * encoder_width
        return cls(
            {
                "counts": torch.zeros(types),
                "means": torch.zeros(types, width),
                "scatter": torch.zeros(width, width),
                "weights": torch.zeros(types, width),
                "offsets": torch.zeros(types),
                "implies": torch.eye(types),
            }
        )

    def rescore(self, scores: Tensor, features: Tensor) -> Tensor:
        """The rows say how likely a span is an entity. The profiles share that among the types.

        A type with no profile keeps its row's own score.
        """
        described = self.counts > 0
        merits = functional.linear(features, self.weights, self.offsets)
        merits = merits + self.row_weight * scores.clamp(min=1e-9).log()
        shares = merits.masked_fill(~described, -1e9).softmax(dim=1) * described
        entity = (scores * described).sum(dim=1, keepdim=True)
        return entity * shares + scores * ~described

    def add_rows(self, count: int) -> None:
        self.counts, self.offsets = (
            functional.pad(own, (0, count)) for own in (self.counts, self.offsets)
        )
        self.means, self.weights = (
            functional.pad(own, (0, 0, 0, count)) for own in (self.means, self.weights)
        )
        self.implies = torch.block_diag(self.implies, torch.eye(count).to(self.implies))

    def forget(self, row: int) -> None:
        self.counts[row] = 0

    def note(self, features: Tensor, rows: Tensor) -> None:
        """Adds marks, as if all had been there from the start (Chan et al. 1979)."""
        members = functional.one_hot(rows, len(self.counts)).float()
        counts = members.sum(dim=0)
        means = members.T @ features / counts.clamp(min=1)[:, None]
        share = counts / (self.counts + counts).clamp(min=1)
        shifts = means - self.means
        spread = torch.cat([features - means[rows], shifts * (share * self.counts).sqrt()[:, None]])
        self.scatter.addmm_(spread.T, spread)
        self.means += share[:, None] * shifts
        self.counts += counts

    def solve(self, implies: Tensor, commonness: Tensor | float = 1.0) -> None:
        """Works out each type's discriminant from all the marks noted so far.

        A type is taken to be `commonness` times as common as its number of marks says.
        """
        self.implies = implies.to(self.implies)
        self.row_weight = torch.full_like(self.row_weight, ROW_WEIGHT)
        marks = self.counts.sum().clamp(min=1)
        variances = self.scatter.diagonal() / marks
        # Copies of one mark have no spread at all.
        sizes = (variances + 0.01 * variances.median() + 1e-6).sqrt()
        system = self.scatter / marks / sizes / sizes[:, None]
        system.diagonal().add_(SHRINKAGE)
        centre = self.counts @ self.means / marks
        belief = self.counts / (self.counts + MARKS_OF_DOUBT)
        apart = belief[:, None] * (self.means - centre) / sizes
        # Not every device can factorise a matrix.
        directions = torch.cholesky_solve(apart.T.cpu(), torch.linalg.cholesky(system.cpu()))
        directions = directions.T.to(apart.device) / TEMPERATURE
        self.weights = (directions / sizes).contiguous()
        self.offsets = (
            (self.counts.clamp(min=1) * commonness).log()
            - (directions * apart).sum(dim=1) / 2
            - self.weights @ centre
        )


def describe_spans(states: Tensor, first: Tensor, last: Tensor, lengths: Tensor) -> Tensor:
    """The features of spans whose `first` and `last` piece index the flattened `states`.

    `lengths` are those of the windows, one for each line of `states`.
    """
    pieces, running = states.flatten(0, 1), states.cumsum(dim=1).flatten(0, 1)
    window = first // states.shape[1]
    start = window * states.shape[1]
    end = start + lengths[window] - 1

    def mean(low: Tensor, high: Tensor) -> Tensor:
        return (running[high] - running[low] + pieces[low]) / (high - low + 1)[:, None]

    around = mean(
        (first - SURROUNDING_PIECES).maximum(start), (last + SURROUNDING_PIECES).minimum(end)
    )
    neighbours = pieces[(first - 1).maximum(start)] + pieces[(last + 1).minimum(end)]
    surroundings = (1 - 2 * NEIGHBOUR_SHARE) * around + NEIGHBOUR_SHARE * neighbours
    return torch.cat([mean(first, last), pieces[last], surroundings], dim=1)
