"""Weights as 8-bit integers, in a form that every x86 CPU multiplies exactly."""

import torch
from torch import Tensor
from torch.nn import functional

# Without VNNI, two neighbouring products of a byte and a weight are added in 16 bits.
MOST_A_PAIR = 127


def quantise_rows(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The integers, and each row's step. No two neighbours can overflow together.

    That costs a third of a bit, where the usual remedy of 7-bit weights costs a whole one.
    """
    even = functional.pad(weight, (0, weight.shape[1] % 2))
    pairs = (even[:, ::2] + even[:, 1::2]).abs_().amax(dim=1)
    step = torch.maximum(pairs, weight.abs().amax(dim=1)).clamp(min=1e-12) / MOST_A_PAIR
    return (weight / step[:, None]).round_().to(torch.int8), step
