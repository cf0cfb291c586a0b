"""GPTQ (Frantar et al. 2023): each weight's rounding error is made up by those not yet rounded."""

import torch
from torch import Tensor

from cilner.model.runtime.precision import MOST_A_PAIR, row_steps

# Added to the inputs' second moments, as a share of their mean, so that a small sample will do.
DAMPING = 0.1
INPUTS_A_BLOCK = 64


def round_weights(weight: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """As `quantise_rows`, but with about half the squared error on rows like the `inputs`."""
    steps = row_steps(weight)
    columns = (weight / steps[:, None]).T.contiguous()
    shares = _shares_of_error(inputs)
    for start in range(0, len(columns), INPUTS_A_BLOCK):
        stop = start + INPUTS_A_BLOCK
        block = columns[start:stop]
        errors = torch.empty_like(block)
        for index, column in enumerate(block):
            errors[index] = column
            column.round_().clamp_(-MOST_A_PAIR, MOST_A_PAIR)
            if index % 2:
                column.clamp_(-MOST_A_PAIR - block[index - 1], MOST_A_PAIR - block[index - 1])
            errors[index] -= column
            onward = shares[start + index, start + index + 1 : stop]
            block[index + 1 :].addr_(onward, errors[index], alpha=-1)
        columns[stop:].addmm_(shares[start:stop, stop:].T, errors, alpha=-1)
    return columns.T.to(torch.int8), steps


def _shares_of_error(inputs: Tensor) -> Tensor:
    """How much of the error in each input's weight goes to each later input's."""
    moments = inputs.T @ inputs
    moments.diagonal().add_(DAMPING * moments.diagonal().mean() + 1e-6)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(moments))
    factor: Tensor = torch.linalg.cholesky(inverse, upper=True)
    return factor / factor.diagonal()[:, None]
