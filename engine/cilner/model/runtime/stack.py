"""A BERT-like encoder as plain weights, which reads windows end to end with no padding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, Self, TypeVar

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
States = TypeVar("States")
OnLayer = Callable[[int, Tensor, Tensor], None]
"""It is given each layer's index, its input, and its feed-forward block's input."""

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
_POSITIONS_AFTER_PADDING = ("camembert", "roberta", "xlm-roberta")
_PIECES = "embeddings.word_embeddings.weight"
_DISTILBERT_EPSILON = 1e-12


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
    qkv: M
    """Gives queries, keys and values."""
    attention_output: M
    first_norm: Norm
    intermediate: M
    output: M
    second_norm: Norm

    def convert(self, change: Callable[[M], N]) -> "Layer[N]":
        attention = change(self.qkv), change(self.attention_output), self.first_norm
        return Layer(*attention, change(self.intermediate), change(self.output), self.second_norm)

    def after_attention(self, states: Tensor, attended: Tensor) -> Tensor:
        return self.first_norm(self.attention_output(attended).add_(states))

    def feed_forward(self, states: Tensor) -> Tensor:
        neurons = torch.ops.aten.gelu_(self.intermediate(states))
        return self.second_norm(self.output(neurons).add_(states))


@dataclass(frozen=True, slots=True)
class Stack(Generic[M]):
    pieces: Tensor
    places: Tensor
    norm: Norm
    layers: Sequence[Layer[M]]
    heads: int
    tap: int | None = None
    """See `pick_depths`."""

    @property
    def width(self) -> int:
        return self.pieces.shape[1]

    def adapt(
        self: "Stack[Affine]",
        sample: Sequence[Window],
        convert: Callable[[Affine, Tensor], N],
        on_layer: OnLayer = lambda *_: None,
    ) -> tuple["Stack[N]", Tensor]:
        """Converts each linear layer, given its inputs on a sample. Also gives the last states."""
        converted: dict[int, N] = {}

        def converting(affine: Affine) -> Multiply:
            def note(states: Tensor) -> Tensor:
                # Mapped weights need not be aligned, as a copy is. Alignment moves a product's
                # last bit, and quantising would turn that into other answers.
                aligned = Affine(affine.weight.clone(), affine.bias)
                converted[id(affine)] = convert(aligned, states)
                return aligned(states)

            return note

        states = self._convert(converting).read(sample, on_layer=on_layer)
        return self._convert(lambda affine: converted[id(affine)]), states

    def _convert(self, change: Callable[[M], N]) -> "Stack[N]":
        layers = [layer.convert(change) for layer in self.layers]
        return Stack(self.pieces, self.places, self.norm, layers, self.heads, self.tap)

    def embed(self, windows: Sequence[Window]) -> Tensor:
        ids = np.concatenate([window.pieces for window in windows])
        places = np.concatenate([np.arange(len(window.pieces)) for window in windows])
        return self.norm(self.pieces[torch.from_numpy(ids)] + self.places[torch.from_numpy(places)])

    def read(
        self,
        windows: Sequence[Window],
        wanted: Tensor | slice = slice(None),
        on_layer: OnLayer = lambda *_: None,
    ) -> Tensor:
        """The states of the `wanted` pieces, counted through all the windows."""
        lengths = [len(window.pieces) for window in windows]
        states, inputs = self.embed(windows), []
        for index, layer in enumerate(self.layers):
            inputs.append(states)
            attended = attend(layer.qkv(states), lengths, self.heads)
            rows = wanted if layer is self.layers[-1] else slice(None)
            mixed = layer.after_attention(states[rows], attended[rows])
            on_layer(index, states, mixed)
            states = layer.feed_forward(mixed)
        *lower, last = pick_depths(self.tap, inputs, states)
        return torch.cat([*(own[wanted] for own in lower), last], dim=1)


def pick_depths(
    tap: int | None, inputs: Sequence[States] | Mapping[int, States], last: States
) -> list[States]:
    """The states that make up a piece's vector: the input of layer `tap`, if any, and the last."""
    return [last] if tap is None else [inputs[tap], last]


def attend(qkv: Tensor, lengths: Sequence[int], heads: int) -> Tensor:
    """Attention within each window. Neighbours of one length go together, and need no mask."""
    runs = [(length, len(list(equal))) for length, equal in groupby(lengths)]
    attended = []
    for (length, count), own in zip(runs, qkv.split([n * c for n, c in runs]), strict=True):
        query, key, value = own.view(count, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
        result = functional.scaled_dot_product_attention(query, key, value)
        attended.append(result.transpose(1, 2).reshape(count * length, -1))
    return torch.cat(attended)


def is_stackable(config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> bool:
    return (
        config["model_type"] in LAYOUTS
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and not config.get("is_decoder")
        and not any(name.endswith("embeddings_project.weight") for name in weights)
    )


def stack_of(model: "PreTrainedModel", tap: int | None = None) -> Stack[Affine] | None:
    """The weights of a model's encoder, or None where its architecture is not BERT's."""
    return stack_from(model.config.to_dict(), model.base_model.state_dict(), tap)


def stack_from(
    config: Mapping[str, Any], weights: Mapping[str, Tensor], tap: int | None = None
) -> Stack[Affine] | None:
    """`stack_of` for a saved model, with or without a head. transformers takes seconds to load."""
    if not is_stackable(config, weights):
        return None
    table = next(name for name in weights if name.endswith(_PIECES))
    prefix = table.removesuffix(_PIECES)

    def affine(name: str) -> Affine:
        return Affine(weights[f"{prefix}{name}.weight"], weights[f"{prefix}{name}.bias"])

    def norm(name: str) -> Norm:
        return Norm(*affine(name), config.get("layer_norm_eps", _DISTILBERT_EPSILON))

    places = weights[f"{prefix}embeddings.position_embeddings.weight"]
    if config["model_type"] in _POSITIONS_AFTER_PADDING:
        places = places[config["pad_token_id"] + 1 :]
    if (segments := weights.get(f"{prefix}embeddings.token_type_embeddings.weight")) is not None:
        places = places + segments[0]
    where, names = LAYOUTS[config["model_type"]]
    layers = []
    for index in range(config.get("n_layers") or config["num_hidden_layers"]):
        *qkv, dense, first, up, down, second = (f"{where}.{index}.{own}" for own in names.split())
        attention = Affine.joining(*map(affine, qkv)), affine(dense), norm(first)
        layers.append(Layer(*attention, affine(up), affine(down), norm(second)))
    heads = config.get("n_heads") or config["num_attention_heads"]
    return Stack(weights[table], places, norm("embeddings.LayerNorm"), layers, heads, tap)
