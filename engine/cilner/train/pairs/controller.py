"""Paper 2's controller, which shifts distillation's temperature and weight for each batch.

The paper gives no way to sample or to learn, so this is REINFORCE over its state and actions.
It runs on the CPU.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.distributions import Bernoulli, Normal

NOISE = 0.2
TEMPERATURES = (0.5, 4.0)
WEIGHTS = (0.1, 4.0)
GAMMA = 0.5
BASELINE_MEMORY = 0.9
RATE = 1e-3


@dataclass(frozen=True, slots=True)
class Action:
    state: Tensor
    acts: Tensor
    """1 to apply the shifts, and 0 to leave both values as they were set."""
    shifts: Tensor
    """Of the temperature and of the weight."""


def shifted(value: float, acts: float, shift: float, limits: tuple[float, float]) -> float:
    """Eq. 11 and 12. The "min" of Eq. 12 is read as a floor, or no weight could pass 0.1."""
    return min(max(value + acts * shift, limits[0]), limits[1])


def reward(loss: float, gain_in_quality: float) -> float:
    """Eq. 13."""
    return GAMMA * -loss + (1 - GAMMA) * gain_in_quality


def log_probability(action: Action, policy: Tensor, bias: Tensor) -> Tensor:
    """Under the policy (Eq. 10), whose lines are w, A and B. Unused shifts do not count."""
    outputs = policy @ action.state
    acting: Tensor = Bernoulli(logits=outputs[0] + bias).log_prob(action.acts)
    shifting: Tensor = Normal(outputs[1:], NOISE).log_prob(action.shifts).sum()
    return acting + action.acts * shifting


class Controller:
    def __init__(self, state_size: int) -> None:
        self.policy = torch.zeros(3, state_size, requires_grad=True)
        self.bias = torch.zeros((), requires_grad=True)
        self._optimiser = torch.optim.Adam([self.policy, self.bias], lr=RATE)
        self._baseline: float | None = None
        self._seen = 0
        self._mean, self._squares = torch.zeros(2, state_size)

    @torch.no_grad()
    def act(self, features: Tensor) -> Action:
        state = self._standardise(features) / math.sqrt(len(features))
        outputs = self.policy @ state
        acts = (outputs[0] + self.bias).sigmoid().bernoulli()
        return Action(state, acts, outputs[1:] + NOISE * torch.randn(2))

    def reinforce(self, action: Action, earned: float) -> None:
        baseline = earned if self._baseline is None else self._baseline
        (-(earned - baseline) * log_probability(action, self.policy, self.bias)).backward()
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._baseline = BASELINE_MEMORY * baseline + (1 - BASELINE_MEMORY) * earned

    def _standardise(self, features: Tensor) -> Tensor:
        """By Welford's running mean and variance."""
        self._seen += 1
        deviation = features - self._mean
        self._mean = self._mean + deviation / self._seen
        self._squares = self._squares + deviation * (features - self._mean)
        return torch.div(features - self._mean, (self._squares / self._seen + 1e-8).sqrt())
