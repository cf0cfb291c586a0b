"""One representation of a span, shared by all types, and one row a type."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cilner.model.family import UNTRAINED_LOGIT
from cilner.text.shapes import SHAPES

INPUT_DEVIATION = 0.55
PIECES_TO_STANDARDISE = 1000


@dataclass(frozen=True, slots=True)
class SpanConfig:
    """The constants of prediction. They are saved with a model, so these are only for new ones."""

    length_buckets: Sequence[int] = (1, 2, 3, 4, 5, 6, 8, 12, 20)
    """The upper bounds, in words, of the lengths that share an embedding."""
    shape_gain: float = 8.0
    """Scales the word-shape embedding, and so its effective learning rate: it is one input beside
    the encoder's hundreds."""
    surrounding_pieces: int = 16
    """On either side of a span, for the LDA's context feature."""
    neighbour_share: float = 1 / 6
    """The weight in that feature of each of the two pieces next to the span."""
    least_rescored: float = 0.01
    """The LDA skips spans with a lower total score, which is nearly all of them."""
    lexicon: Sequence[float] = (6.0, -2.0, -9.0, 0.5)
    """What a phrase adds to a type's log-odds if it was always marked, always left unmarked, or
    always rejected; and the count by which those shares are smoothed."""


class Pieces(NamedTuple):
    """What each piece adds to a span's vector. A batch's windows lie end to end."""

    opening: Tensor
    closing: Tensor
    sum_before: Tensor
    sum_through: Tensor


class SpanHead(nn.Module):
    """Describes a span by its edges, the pieces just outside them, its mean and its length."""

    centre: Tensor
    scale: Tensor

    def __init__(self, encoder_width: int, width: int, types: int, config: SpanConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("centre", torch.zeros(encoder_width))
        self.register_buffer("scale", torch.ones(encoder_width))
        self.project = nn.Linear(encoder_width, 5 * width, bias=False)
        self.shapes = nn.Parameter(torch.zeros(SHAPES, 5 * width))
        self.length = nn.Embedding(len(config.length_buckets) + 1, width)
        nn.init.zeros_(self.length.weight)
        self.norm = nn.LayerNorm(width)
        self.rows = nn.Parameter(torch.zeros(types, width))
        self.bias = nn.Parameter(torch.full((types,), UNTRAINED_LOGIT))

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        """Earlier formats lack these weights, whose first values change nothing."""
        added = {name: getattr(self, name) for name in ("shapes", "centre", "scale")}
        return super().load_state_dict({**added, **state_dict}, *args, **kwargs)

    def standardise(self, pieces: Tensor) -> None:
        """Evens out the inputs' spread, as a few of RoBERTa's dimensions dwarf all the others.

        It does less from few pieces, whose spread would make any unseen word look like an entity.
        """
        deviations, mean = torch.std_mean(self._sum_depths(pieces), dim=0, correction=0)
        scale = INPUT_DEVIATION / (deviations + 0.1 * deviations.median() + 1e-6)
        trust = min(len(pieces) / PIECES_TO_STANDARDISE, 1) ** 2
        self.centre, self.scale = trust * mean, 1 + trust * (scale - 1)

    def _sum_depths(self, states: Tensor) -> Tensor:
        by_depth = torch.unflatten(states, -1, (-1, self.project.in_features))
        return by_depth.sum(dim=-2) / math.sqrt(by_depth.shape[-2])

    def prepare(self, states: Tensor, shapes: Tensor) -> Pieces:
        """Pieces are projected before spans are formed, so that a span costs only additions."""
        inputs = (self._sum_depths(states) - self.centre) * self.scale
        projected = self.project(inputs).float()
        projected += functional.embedding(shapes, self.config.shape_gain * self.shapes)
        opening, before, closing, after, inside = projected.chunk(5, dim=-1)
        opening = opening + functional.pad(before, (0, 0, 1, -1))
        closing = closing + functional.pad(after, (0, 0, -1, 1))
        running = inside.cumsum(dim=1)
        return Pieces(*(own.flatten(0, 1) for own in (opening, closing, running - inside, running)))

    def represent(self, pieces: Pieces, first: Tensor, last: Tensor, words: Tensor) -> Tensor:
        """A vector for each span, from its `first` and `last` piece and its number of words."""
        sums = pieces.sum_through.index_select(0, last)
        sums -= pieces.sum_before.index_select(0, first)
        sums /= (last - first + 1)[:, None].float()
        sums += pieces.opening.index_select(0, first)
        sums += pieces.closing.index_select(0, last)
        buckets = torch.bucketize(words, words.new_tensor(self.config.length_buckets))
        sums += self.length.weight.index_select(0, buckets)
        return functional.gelu(self.norm(sums))

    def classify(self, vectors: Tensor) -> Tensor:
        """A logit for each span and type."""
        return functional.linear(vectors, self.rows, self.bias).float()

    def add_rows(self, count: int) -> None:
        rows, bias = self.rows.detach(), self.bias.detach()
        self.rows = nn.Parameter(functional.pad(rows, (0, 0, 0, count)))
        self.bias = nn.Parameter(functional.pad(bias, (0, count), value=UNTRAINED_LOGIT))

    @torch.no_grad()
    def reset_row(self, row: int) -> None:
        self.rows[row] = 0
        self.bias[row] = UNTRAINED_LOGIT


def with_no_entity(logits: Tensor) -> Tensor:
    """Appends the logit of "no entity", fixed at 0, for one softmax over it and the types."""
    return functional.pad(logits, (0, 1))
