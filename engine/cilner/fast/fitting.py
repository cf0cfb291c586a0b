"""Small models fitted to what an encoder computed. None needs a gradient through the encoder."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cilner.fast.graph import Calibrated
from cilner.model.runtime.stack import Affine

PROBE_WIDTH = 64
PROBE_STEPS = 800
PROBE_BATCH = 256
RIDGE = 0.02
ROWS_AT_ONCE = 2048


@dataclass(frozen=True, slots=True)
class Bottleneck:
    """Two linear layers, with a GELU between them if `bent`."""

    first: Calibrated
    second: Calibrated
    bent: bool = True

    @classmethod
    def of(cls, first: Affine, second: Affine, sample: Tensor, *, bent: bool) -> "Bottleneck":
        inner = functional.gelu(first(sample)) if bent else first(sample)
        return cls(Calibrated.on(first, sample), Calibrated.on(second, inner), bent)

    def __call__(self, states: Tensor) -> Tensor:
        inner = self.first(states)
        return self.second(functional.gelu(inner) if self.bent else inner)


def spread_sample(rows: Tensor, count: int = 4096) -> Tensor:
    return rows[:: max(len(rows) // count, 1)]


def fit_probe(states: Tensor, shares: Tensor) -> Bottleneck:
    """Predicts each row of `shares`, which adds up to 1, by a softmax."""
    sample = spread_sample(states).float()
    mean, deviation = sample.mean(dim=0), sample.std(dim=0).clamp(min=1e-6)
    seeded = torch.Generator().manual_seed(0)

    def untrained(outputs: int, inputs: int) -> Affine:
        weight = torch.randn(outputs, inputs, generator=seeded) / (3 * inputs) ** 0.5
        return Affine(weight.requires_grad_(), torch.zeros(outputs, requires_grad=True))

    first, second = untrained(PROBE_WIDTH, len(mean)), untrained(shares.shape[1], PROBE_WIDTH)
    steps = min(PROBE_STEPS, 100 + 6 * len(states) // PROBE_BATCH)
    optimiser = torch.optim.AdamW([*first, *second], 4e-3, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, steps)
    with torch.enable_grad():
        for rows in torch.randint(len(states), (steps, PROBE_BATCH), generator=seeded):
            logits = second(functional.gelu(first((states[rows].float() - mean) / deviation)))
            optimiser.zero_grad()
            functional.cross_entropy(logits, shares[rows]).backward()
            optimiser.step()
            schedule.step()
    weight = first.weight.detach() / deviation
    first = Affine(weight, first.bias.detach() - weight @ mean)
    return Bottleneck.of(first, Affine(*(each.detach() for each in second)), sample, bent=True)


def prune(widen: Affine, narrow: Affine, states: Tensor, weights: Tensor, kept: int) -> Bottleneck:
    """A feed-forward block's most telling neurons, refitted to do the work of all.

    Here and below, only the rows that have `weights` count.
    """
    rows = weights.nonzero()[:, 0]
    sample = states[spread_sample(rows)].float()
    activity = functional.gelu(widen(sample)).var(dim=0)
    chosen = (activity * narrow.weight.square().sum(dim=0)).topk(kept).indices

    def pairs(part: Tensor) -> tuple[Tensor, Tensor]:
        neurons = functional.gelu(widen(states[part].float()))
        return neurons[:, chosen], narrow(neurons)

    refitted = _least_squares(pairs, rows, weights)
    return Bottleneck.of(widen.rows(chosen), refitted, sample, bent=True)


def fit_low_rank(
    inputs: Tensor, later: Tensor, then: Affine, weights: Tensor, rank: int
) -> Bottleneck:
    """Predicts `then(later)` from `inputs`, through `rank` numbers."""
    rows = weights.nonzero()[:, 0]
    sample = inputs[spread_sample(rows)].float()
    step = _least_squares(lambda part: (inputs[part].float(), later[part].float()), rows, weights)
    whole = Affine(then.weight @ step.weight, then(step.bias))
    outputs = whole(sample)
    mean = outputs.mean(dim=0)
    axes = torch.linalg.eigh((outputs - mean).T.cov()).eigenvectors[:, -rank:]
    first = Affine(axes.T @ whole.weight, axes.T @ (whole.bias - mean))
    return Bottleneck.of(first, Affine(axes, mean), sample, bent=False)


def _least_squares(
    pairs: Callable[[Tensor], tuple[Tensor, Tensor]], rows: Tensor, weights: Tensor
) -> Affine:
    """Ridge regression on the inputs and outputs that `pairs` gives for a few rows at a time."""
    # Sums are taken round a first guess at the means, as a few channels have very large ones.
    input_mean, output_mean = (own.mean(dim=0) for own in pairs(rows[:: len(rows) // 256 + 1]))
    gram = torch.zeros(len(input_mean) + 1, len(input_mean) + 1)
    cross = torch.zeros(len(gram), len(output_mean))
    for part in rows.split(ROWS_AT_ONCE):
        inputs, outputs = pairs(part)
        inputs = functional.pad(inputs - input_mean, (0, 1), value=1)
        weighted = (inputs * weights[part, None]).T
        gram.addmm_(weighted, inputs)
        cross.addmm_(weighted, outputs - output_mean)
    gram.diagonal()[:-1].add_(RIDGE * gram.diagonal().median() + 1e-6)
    solution = torch.linalg.solve(gram.double(), cross.double()).float()
    weight = solution[:-1].T.contiguous()
    return Affine(weight, output_mean + solution[-1] - weight @ input_mean)
