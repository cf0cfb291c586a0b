"""The student: cheap ways through each layer, for the pieces that do not affect an answer.

In the lower layers a gate sends the pieces that are far from any likely entity through a pruned
feed-forward block. In a tagger's upper layers a probe tags each word, and the words that it is sure
of leave. What the others still see of them is predicted from the state in which they left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cilner.fast.fitting import ROWS_AT_ONCE, Bottleneck, fit_low_rank, fit_probe, prune
from cilner.model.runtime.stack import Affine, Layer, Stack

# How much a piece's doubt counts for itself and its neighbours. Two special tokens lie between
# one window's words and the next's, so no text affects another in its batch.
GATE_REACH = (0.04, 0.2, 1.0, 0.2, 0.04)
EXIT_REACH = (0.1, 0.4, 1.0, 0.4, 0.1)
SHARE_OF_NEURONS = 1 / 4
SHARE_OF_WIDTH = 1 / 3
# The shortcuts learn from the pieces that take them at about the usual `Caution`.
USUAL_GATE, USUAL_EXIT = 0.01, 0.02
# What a piece with nothing doubtful near it weighs in a fit.
LEAST_WEIGHT = 0.03


@dataclass(frozen=True, slots=True)
class Gate:
    doubt: Bottleneck
    """A probe whose second class predicts `Reading.doubt`."""
    pruned: Bottleneck


@dataclass(frozen=True, slots=True)
class Exit:
    tags: Bottleneck
    recall: Bottleneck | None
    """Keys and values for the pieces that left at an earlier exit."""


@dataclass(frozen=True, slots=True)
class Reading:
    """What the source made of the text to learn from. Each tensor has a row for each piece."""

    states: Sequence[Tensor]
    """For each layer, the input of its feed-forward block, or its own if it has an exit."""
    leads: Tensor
    """The first piece of the piece's word. A special token leads itself."""
    is_word: Tensor
    doubt: Tensor
    """From 0, for a piece that is plainly no entity, to 1, for one in a close call."""
    tags: Tensor | None
    """A tagger's probabilities."""


def fit_shortcuts(
    stack: Stack[Affine], exits: int, reading: Reading
) -> Iterator[Gate | Exit | None]:
    """One for each layer, or None where too few pieces would take it to learn it from.

    The layers from number `exits` on get exits, and those below it gates.
    """
    weights = _spread(reading.doubt, reading, GATE_REACH) + LEAST_WEIGHT
    for layer, states in zip(stack.layers[:exits], reading.states, strict=False):
        yield _fit_gate(layer, states, reading, weights)
    if reading.tags is not None:
        yield from _fit_exits(stack, exits, reading, reading.tags, weights)


def _fit_gate(
    layer: Layer[Affine], states: Tensor, reading: Reading, weights: Tensor
) -> Gate | None:
    doubt = reading.doubt[reading.is_word]
    probe = fit_probe(states[reading.is_word], torch.stack([1 - doubt, doubt], dim=1))
    light = _spread(_ask(probe, states)[:, 1], reading, GATE_REACH) <= USUAL_GATE
    kept = max(round(len(layer.intermediate.bias) * SHARE_OF_NEURONS), 1)
    if light.sum() < 4 * kept:
        return None
    return Gate(probe, prune(layer.intermediate, layer.output, states, weights * light, kept))


def _fit_exits(
    stack: Stack[Affine], first: int, reading: Reading, tags: Tensor, weights: Tensor
) -> Iterator[Exit]:
    leading = reading.is_word & (reading.leads == torch.arange(len(tags)))
    gone = torch.zeros_like(leading)
    held = reading.states[-1]
    for layer, states in zip(stack.layers[first:], reading.states[first:], strict=True):
        held = torch.where(gone[:, None], held, states)
        recall = None
        if layer is not stack.layers[first]:
            keys_and_values = layer.qkv.rows(slice(stack.width, None))
            rank = round(stack.width * SHARE_OF_WIDTH)
            recall = fit_low_rank(held, states, keys_and_values, weights * gone, rank)
        probe = fit_probe(states[leading], tags[leading])
        doubt = (1 - _ask(probe, states).amax(dim=1))[reading.leads] * ~gone
        gone = gone | (_spread(doubt, reading, EXIT_REACH) <= USUAL_EXIT)
        yield Exit(probe, recall)


def _ask(probe: Bottleneck, states: Tensor) -> Tensor:
    return torch.cat([probe(part.float()).softmax(dim=1) for part in states.split(ROWS_AT_ONCE)])


def _spread(doubt: Tensor, reading: Reading, reach: Sequence[float]) -> Tensor:
    kernel = torch.tensor(reach)[None, None]
    spread = functional.conv1d((doubt * reading.is_word)[None], kernel, padding="same")
    return spread[0] * reading.is_word
