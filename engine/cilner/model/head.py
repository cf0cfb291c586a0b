"""One representation of a span, shared by all types, and one row a type."""

import torch
from torch import Tensor, nn
from torch.nn import functional

LENGTH_BUCKETS = (1, 2, 3, 4, 5, 6, 8, 12, 20)
# Far under any threshold, so that a new row finds nothing until it has been trained.
UNTRAINED_LOGIT = -7.0


class SpanHead(nn.Module):
    """Describes a span by its edges, the pieces just outside them, its mean and its length."""

    def __init__(self, encoder_width: int, width: int, types: int) -> None:
        super().__init__()
        self.project = nn.Linear(encoder_width, 5 * width, bias=False)
        self.length = nn.Embedding(len(LENGTH_BUCKETS) + 1, width)
        nn.init.zeros_(self.length.weight)
        self.norm = nn.LayerNorm(width)
        self.rows = nn.Parameter(torch.zeros(types, width))
        self.bias = nn.Parameter(torch.full((types,), UNTRAINED_LOGIT))

    def represent(self, states: Tensor, first: Tensor, last: Tensor, words: Tensor) -> Tensor:
        """A vector for each span, whose `first` and `last` piece index the flattened `states`.

        Pieces are projected before spans are formed, so that a span costs only additions.
        """
        opening, before, closing, after, inside = self.project(states).float().chunk(5, dim=-1)
        opening = opening + functional.pad(before, (0, 0, 1, -1))
        closing = closing + functional.pad(after, (0, 0, -1, 1))
        running = inside.cumsum(dim=1)

        def at(values: Tensor, pieces: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, pieces)

        mean = (at(running, last) - at(running - inside, first)) / (last - first + 1)[:, None]
        length = self.length(torch.bucketize(words, words.new_tensor(LENGTH_BUCKETS)))
        return functional.gelu(self.norm(at(opening, first) + at(closing, last) + mean + length))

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
    """The types compete for a span, with each other and with a last column that is always 0."""
    return functional.pad(logits, (0, 1))
