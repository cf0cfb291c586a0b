"""The part of the student that learns: a BiLSTM over the encoder's states, and a span scorer."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cilner.fast.graph import Graph
from cilner.text.shapes import SHAPES

WIDTH = 256
SPAN_WIDTH = 128
DROPOUT = 0.2
# Entities are about one in this many of the pairs of a span and a type.
FIRST_LOGIT = -6.0


class Head(nn.Module):
    """A span is its first piece, its last, the mean of its pieces, and its number of words."""

    def __init__(self, sample: Tensor, longest: int, types: int) -> None:
        """`sample` is some of the encoder's states, by which all are standardised."""
        super().__init__()
        self._mean, self._deviation = sample.mean(dim=0), sample.std(dim=0).clamp(min=1e-3)
        self.project = nn.Linear(sample.shape[1], WIDTH)
        self.shapes = nn.Embedding(SHAPES, WIDTH)
        self.directions = nn.ModuleList(nn.LSTM(WIDTH, WIDTH // 2) for _ in range(2))
        self.aspects = nn.ModuleList(nn.Linear(WIDTH, SPAN_WIDTH, bias=False) for _ in range(3))
        self.length = nn.Embedding(longest, SPAN_WIDTH)
        self.classify = nn.Linear(SPAN_WIDTH, types)
        nn.init.normal_(self.shapes.weight, std=0.5)
        nn.init.zeros_(self.length.weight)
        nn.init.constant_(self.classify.bias, FIRST_LOGIT)

    def forward(self, states: Tensor, layout: Mapping[str, Tensor]) -> Tensor:
        """A logit for each span and type. `tagger.lay_out` describes the inputs."""
        grid, first, last = layout["grid"], layout["first"], layout["last"]
        inputs = self._drop(((states - self._mean) / self._deviation)[grid])
        pieces = self.project(inputs) + self.shapes(layout["shapes"][grid])
        pieces = self._drop(pieces + self._in_context(pieces, layout["lengths"]))
        opening, closing, inside = (aspect(pieces) for aspect in self.aspects)
        running = inside.cumsum(dim=0)
        means = (_cells(running, last) - _cells(running - inside, first)) * layout["shares"]
        spans = _cells(opening, first) + _cells(closing, last) + means
        logits: Tensor = self.classify((spans + self.length(layout["further_words"])).relu_())
        return logits

    def _in_context(self, pieces: Tensor, lengths: Tensor) -> Tensor:
        """Padding stays at the end in both directions. Packed sequences are far slower on a CPU."""
        places = torch.arange(len(pieces))[:, None]
        mirror = torch.where(places < lengths, lengths - 1 - places, places)
        cells = (mirror * len(lengths) + torch.arange(len(lengths))).flatten()

        def reverse(values: Tensor) -> Tensor:
            return _cells(values, cells).view_as(values)

        forwards, backwards = self.directions
        return torch.cat([forwards(pieces)[0], reverse(backwards(reverse(pieces))[0])], dim=2)

    def _drop(self, values: Tensor) -> Tensor:
        """A window loses the same channels at every piece."""
        return values * functional.dropout(torch.ones_like(values[:1]), DROPOUT, self.training)

    @torch.no_grad()
    def to_onnx(self) -> bytes:
        """`forward`, and then a sigmoid."""
        g = Graph(quantised=False)
        states = g.input("states", np.float32, "pieces", "width")
        shapes, grid = g.input("shapes", np.int64, "pieces"), g.input("grid", np.int64, "n", "m")
        first, last, further = (
            g.input(name, np.int64, "spans") for name in ("first", "last", "further_words")
        )

        def cells(values: str, which: str) -> str:
            return g("Gather", g("Reshape", values, [-1, SPAN_WIDTH]), which)

        weight = self.project.weight / self._deviation
        pieces = g("Gemm", states, weight, self.project.bias - weight @ self._mean, transB=1)
        pieces = g("Gather", g("Add", pieces, g("Gather", self.shapes.weight, shapes)), grid)
        lengths = g.input("lengths", np.int32, "m")
        both = {"direction": "bidirectional", "hidden_size": WIDTH // 2}
        context = g("LSTM", pieces, *self._lstm_weights(), lengths, **both)
        context = g("Reshape", g("Transpose", context, perm=[0, 2, 1, 3]), [0, 0, -1])
        pieces = g("Add", pieces, context)
        opening, closing, inside = (g("MatMul", pieces, each.weight.T) for each in self.aspects)
        running = g("CumSum", inside, 0)
        sums = g("Sub", cells(running, last), cells(g("Sub", running, inside), first))
        means = g("Mul", sums, g.input("shares", np.float32, "spans", "one"))
        length = g("Gather", self.length.weight, further)
        spans = g("Relu", g("Sum", cells(opening, first), cells(closing, last), means, length))
        logits = g("Gemm", spans, self.classify.weight, self.classify.bias, transB=1)
        return g.serialise(g("Sigmoid", logits))

    def _lstm_weights(self) -> list[Tensor]:
        def stacked(name: str) -> Tensor:
            weights = torch.stack([getattr(lstm, f"{name}_l0") for lstm in self.directions])
            # torch orders the gates input, forget, cell, output. ONNX has the output second.
            return torch.unflatten(weights, 1, (4, -1))[:, [0, 3, 1, 2]].flatten(1, 2)

        biases = torch.cat([stacked("bias_ih"), stacked("bias_hh")], dim=1)
        return [stacked("weight_ih"), stacked("weight_hh"), biases]


def _cells(values: Tensor, which: Tensor) -> Tensor:
    return values.flatten(0, 1).index_select(0, which)
