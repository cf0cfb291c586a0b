"""Paper 2's span losses. The last two axes are a span's first and last word, and are summed away.

Its distillation (Eq. 7-8) is in `cilner.train.losses`, as the default method uses it too.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from cilner.model.word_vectors import ABSENT


def global_pointer_loss(logits: Tensor, gold: Tensor, others: Tensor) -> Tensor:
    """log(1 + sum of e^-s over gold spans) + log(1 + sum of e^s over others): what Eq. 6 cites."""
    return _log_one_plus_sum_exp(-logits, gold) + _log_one_plus_sum_exp(logits, others)


def printed_loss(logits: Tensor, gold: Tensor, others: Tensor) -> Tensor:
    """Eq. 5-6 as printed, with both sums under one logarithm."""
    return _log_one_plus_sum_exp(torch.where(gold, -logits, logits), gold | others)


def binary_loss(logits: Tensor, gold: Tensor, others: Tensor) -> Tensor:
    """SpanKL's binary cross-entropy."""
    by_span = functional.softplus(torch.where(gold, -logits, logits))
    return (by_span * (gold | others)).sum(dim=(-2, -1))


SPAN_LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "globalpointer": global_pointer_loss,
    "printed": printed_loss,
    "bce": binary_loss,
}


def _log_one_plus_sum_exp(values: Tensor, chosen: Tensor) -> Tensor:
    return functional.pad(values.masked_fill(~chosen, ABSENT).flatten(-2), (0, 1)).logsumexp(dim=-1)
