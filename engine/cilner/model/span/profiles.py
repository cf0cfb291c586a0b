"""The types' profiles: streaming linear discriminant analysis (LDA) of the marked spans.

Types that were marked in different steps never meet in training, so the head confuses them. LDA
needs only each type's count and mean, and one pooled scatter matrix. These are running sums, so
they carry over exactly from update to update, with no text kept.
"""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from cilner.model.span.head import SpanConfig

# A span's features are its pieces' mean, its last piece, and its context.
ASPECTS = 3
# Added to the diagonal of the correlation matrix, as there are about as many features as marks.
SHRINKAGE = 1.0
TEMPERATURE = 5.0
# A type's mean is shrunk towards the overall mean, as if it had this many more marks there.
MEAN_PRIOR_COUNT = 10
# The weight of the head's log-probability beside the discriminant.
ROW_WEIGHT = 0.3
ROW_WEIGHT_IN_FORMAT_2 = 0.6


class StreamingLDA(nn.Module):
    counts: Tensor
    means: Tensor
    scatter: Tensor
    weights: Tensor
    offsets: Tensor
    row_weight: Tensor
    ordinary_examples: Tensor
    """How many of the examples behind the counts seem not to have been chosen for a type."""
    implies: Tensor
    """[a, b]: an entity of type a is also of type b."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        super().__init__()
        unsaved = {
            "row_weight": torch.tensor([ROW_WEIGHT_IN_FORMAT_2]),
            "ordinary_examples": torch.zeros(1),
        }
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
        """Keeps the head's P(entity), and divides it among the types by the LDA's posterior.

        A type with no marks here keeps the head's score.
        """
        fitted = self.counts > 0
        logits = functional.linear(features, self.weights, self.offsets)
        logits = logits + self.row_weight * scores.clamp(min=1e-9).log()
        shares = logits.masked_fill(~fitted, -1e9).softmax(dim=1) * fitted
        entity = (scores * fitted).sum(dim=1, keepdim=True)
        return entity * shares + scores * ~fitted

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

    def partial_fit(self, features: Tensor, rows: Tensor) -> None:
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

    def solve(self, implies: Tensor, prior_scale: Tensor | float = 1.0) -> None:
        """Computes the discriminants. A type's prior is its count of marks times `prior_scale`."""
        self.implies = implies.to(self.implies)
        self.row_weight = torch.full_like(self.row_weight, ROW_WEIGHT)
        marks = self.counts.sum().clamp(min=1)
        variances = self.scatter.diagonal() / marks
        # Copies of one mark have no spread at all.
        deviations = (variances + 0.01 * variances.median() + 1e-6).sqrt()
        system = self.scatter / marks / deviations / deviations[:, None]
        system.diagonal().add_(SHRINKAGE)
        centre = self.counts @ self.means / marks
        shrunk = self.counts / (self.counts + MEAN_PRIOR_COUNT)
        apart = shrunk[:, None] * (self.means - centre) / deviations
        # Not every device can factorise a matrix.
        directions = torch.cholesky_solve(apart.T.cpu(), torch.linalg.cholesky(system.cpu()))
        directions = directions.T.to(apart.device) / TEMPERATURE
        self.weights = (directions / deviations).contiguous()
        self.offsets = (
            (self.counts.clamp(min=1) * prior_scale).log()
            - (directions * apart).sum(dim=1) / 2
            - self.weights @ centre
        )


def describe_spans(
    states: Tensor, first: Tensor, last: Tensor, lengths: Tensor, config: SpanConfig
) -> Tensor:
    """The features of spans whose `first` and `last` piece index the flattened `states`.

    `lengths` are those of the windows, one for each line of `states`.
    """
    pieces, running = states.flatten(0, 1), states.cumsum(dim=1).flatten(0, 1)
    window = first // states.shape[1]
    start = window * states.shape[1]
    end = start + lengths[window] - 1

    def mean(low: Tensor, high: Tensor) -> Tensor:
        return (running[high] - running[low] + pieces[low]) / (high - low + 1)[:, None]

    reach, share = config.surrounding_pieces, config.neighbour_share
    around = mean((first - reach).maximum(start), (last + reach).minimum(end))
    neighbours = pieces[(first - 1).maximum(start)] + pieces[(last + 1).minimum(end)]
    surroundings = (1 - 2 * share) * around + share * neighbours
    return torch.cat([mean(first, last), pieces[last], surroundings], dim=1)
