"""A BERT-like encoder as plain weights, which reads windows end to end with no padding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, Self, TypeVar, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cilner.model.windows import Window

if TYPE_CHECKING:
    from transformers import PreTrainedModel


class Multiply(Protocol):
    """Any way to work out a linear layer."""

    def __call__(self, states: Tensor, /) -> Tensor: ...


M = TypeVar("M", bound=Multiply, covariant=True)
N = TypeVar("N", bound=Multiply)

# Where transformers keeps the layers, and in each the modules of `Layer`, in its order.
_BERT = (
    "encoder.layer",
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
)
_DISTILBERT = (
    "transformer.layer",
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
)
LAYOUTS = {
    **dict.fromkeys(("bert", "camembert", "electra", "roberta", "xlm-roberta"), _BERT),
    "distilbert": _DISTILBERT,
}


class Affine(NamedTuple):
    """A linear layer. `weight` has a row for each output."""

    weight: Tensor
    bias: Tensor

    def __call__(self, states: Tensor) -> Tensor:
        return functional.linear(states, self.weight, self.bias)

    @classmethod
    def joining(cls, *parts: "Affine") -> Self:
        """One layer that gives the outputs of several, side by side."""
        return cls(torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts]))

    def rows(self, which: Tensor | slice) -> Self:
        return type(self)(self.weight[which], self.bias[which])


class Norm(NamedTuple):
    weight: Tensor
    bias: Tensor
    epsilon: float

    def __call__(self, states: Tensor) -> Tensor:
        return functional.layer_norm(states, self.weight.shape, *self)


@dataclass(frozen=True, slots=True)
class Layer(Generic[M]):
    ask: M
    """Gives queries, keys and values."""
    mix: M
    first_norm: Norm
    widen: M
    narrow: M
    second_norm: Norm

    def with_each(self, change: Callable[[M], N]) -> "Layer[N]":
        ask, mix, widen, narrow = map(change, (self.ask, self.mix, self.widen, self.narrow))
        return Layer(ask, mix, self.first_norm, widen, narrow, self.second_norm)

    def mix_in(self, states: Tensor, attended: Tensor) -> Tensor:
        return self.first_norm(self.mix(attended).add_(states))

    def feed_forward(self, states: Tensor) -> Tensor:
        neurons = torch.ops.aten.gelu_(self.widen(states))
        return self.second_norm(self.narrow(neurons).add_(states))


@dataclass(frozen=True, slots=True)
class Stack(Generic[M]):
    pieces: Tensor
    places: Tensor
    norm: Norm
    layers: Sequence[Layer[M]]
    heads: int
    tap: int | None = None
    """The layer, if any, whose input is given too, before the last states."""

    @property
    def width(self) -> int:
        return self.pieces.shape[1]

    def adapt(
        self, sample: Sequence[Window], convert: Callable[[M, Tensor], N]
    ) -> tuple["Stack[N]", Tensor]:
        """Converts each linear layer, given its inputs on a sample. Also gives the last states."""
        converted: dict[int, N] = {}

        def converting(multiply: Multiply) -> Multiply:
            def note(states: Tensor) -> Tensor:
                converted[id(multiply)] = convert(cast(M, multiply), states)
                return multiply(states)

            return note

        states = self._with_each(converting).read(sample)
        return self._with_each(lambda multiply: converted[id(multiply)]), states

    def _with_each(self, change: Callable[[M], N]) -> "Stack[N]":
        layers = [layer.with_each(change) for layer in self.layers]
        return Stack(self.pieces, self.places, self.norm, layers, self.heads, self.tap)

    def embed(self, windows: Sequence[Window]) -> Tensor:
        ids = np.concatenate([window.pieces for window in windows])
        places = np.concatenate([np.arange(len(window.pieces)) for window in windows])
        return self.norm(self.pieces[torch.from_numpy(ids)] + self.places[torch.from_numpy(places)])

    def read(self, windows: Sequence[Window], wanted: Tensor | slice = slice(None)) -> Tensor:
        """The last layer's states of the `wanted` pieces, counted through all the windows."""
        lengths = [len(window.pieces) for window in windows]
        states, tapped = self.embed(windows), None
        for index, layer in enumerate(self.layers):
            if index == self.tap:
                tapped = states[wanted]
            attended = attend(layer.ask(states), lengths, self.heads)
            rows = wanted if layer is self.layers[-1] else slice(None)
            states = layer.feed_forward(layer.mix_in(states[rows], attended[rows]))
        return states if tapped is None else torch.cat([tapped, states], dim=1)


def attend(asked: Tensor, lengths: Sequence[int], heads: int) -> Tensor:
    """Attention within each window. Neighbours of one length go together, and need no mask."""
    runs = [(length, len(list(equal))) for length, equal in groupby(lengths)]
    attended = []
    for (length, count), own in zip(runs, asked.split([n * c for n, c in runs]), strict=True):
        query, key, value = own.view(count, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
        result = functional.scaled_dot_product_attention(query, key, value)
        attended.append(result.transpose(1, 2).reshape(count * length, -1))
    return torch.cat(attended)


def stack_of(model: "PreTrainedModel", tap: int | None = None) -> Stack[Affine] | None:
    """The weights of a model's encoder, or None where its architecture is not BERT's."""
    config, base = model.config, model.base_model
    if (
        config.model_type not in LAYOUTS
        or getattr(config, "hidden_act", getattr(config, "activation", None)) != "gelu"
        or getattr(config, "is_decoder", False)
        or hasattr(base, "embeddings_project")
    ):
        return None
    embeddings = base.embeddings
    # RoBERTa's positions start after its padding's.
    places = embeddings.position_embeddings.weight[getattr(embeddings, "padding_idx", -1) + 1 :]
    if hasattr(embeddings, "token_type_embeddings"):
        places = places + embeddings.token_type_embeddings.weight[0]
    where, names = LAYOUTS[config.model_type]
    layers = []
    for layer in attrgetter(where)(base):
        query, key, value, mix, first, widen, narrow, second = attrgetter(*names.split())(layer)
        ask = Affine.joining(*map(affine_of, (query, key, value)))
        mix, widen, narrow = map(affine_of, (mix, widen, narrow))
        layers.append(Layer(ask, mix, _norm_of(first), widen, narrow, _norm_of(second)))
    pieces, norm = embeddings.word_embeddings.weight.detach(), _norm_of(embeddings.LayerNorm)
    return Stack(pieces, places.detach(), norm, layers, config.num_attention_heads, tap)


def affine_of(linear: torch.nn.Linear) -> Affine:
    return Affine(linear.weight.detach(), linear.bias.detach())


def _norm_of(norm: torch.nn.LayerNorm) -> Norm:
    return Norm(norm.weight.detach(), norm.bias.detach(), norm.eps)
