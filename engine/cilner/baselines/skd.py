"""Paper 2: Chen and He 2023, "SKD-NER".

It is SpanKL with rotary positions (Eq. 3-4), GlobalPointer's span loss (Eq. 5-6), and a controller
that shifts distillation's temperature and weight for each batch (Eq. 10-13).

Deviations, beside SpanKL's: rotation comes after the maps, Eq. 6 has two logarithms, Eq. 7 is a
sigmoid, and Eq. 12's minimum is a floor. The paper gives the controller no way to sample or to
learn, so this one uses REINFORCE, on the CPU. docs/papers.md gives the reasons.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.distributions import Bernoulli, Normal

from cilner.baselines.common.tuning import Reading, Snapshot, begin, read_words
from cilner.baselines.heads.pairs import PairModel, read_spans
from cilner.baselines.heads.words import count_words
from cilner.baselines.spankl import PairBatch, fit_pairs
from cilner.data import Span
from cilner.model.decode import decode_flat
from cilner.model.family import ABSENT
from cilner.train.examples import Example, windows_of
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer

NOISE = 0.2
TEMPERATURES = (0.5, 4.0)
WEIGHTS = (0.1, 4.0)
GAMMA = 0.5
BASELINE_MEMORY = 0.9
RATE = 1e-3
THRESHOLD = 0.5
STEPS_A_REWARD = 20
MOST_EXAMPLES_TO_JUDGE_BY = 64
# Judging by more of a small text would take as long as the training.
SHARE_TO_JUDGE_BY = 1 / 8

Entities = set[tuple[Example, int, int, int]]


def learn(trainer: Trainer[PairModel]) -> Learnt:
    teacher = begin(trainer, distil=trainer.method.distil)
    if teacher and "controller" in trainer.method.parts:
        controlled = ControlledLoss(trainer, teacher)
        return fit_pairs(trainer, teacher, controlled.loss, after_step=controlled.after_step)
    return fit_pairs(trainer, teacher, PairBatch.loss)


class ControlledLoss:
    """What the controller is shown in an update, and when it is rewarded."""

    def __init__(self, trainer: Trainer[PairModel], teacher: Snapshot) -> None:
        self._trainer = trainer
        self._controller = Controller(trainer.model.encoder.width + len(trainer.kept) + 1)
        count = min(MOST_EXAMPLES_TO_JUDGE_BY, 1 + int(SHARE_TO_JUDGE_BY * len(trainer.new)))
        self._sample = [trainer.new[i] for i in trainer.rng.permutation(len(trainer.new))[:count]]
        self._marks: Entities = {
            (example, start, end, row)
            for example in self._sample
            for (start, end), (first, _, row) in zip(
                example.window.characters(example.marks).tolist(),
                example.marks.tolist(),
                strict=True,
            )
            if first in example.window.owned
        }
        self._teachers = self._decode(teacher.head, teacher.read(self._sample))
        self._quality = self._judge()
        self._taken: list[tuple[Action, float]] = []
        self._latest: list[tuple[Action, float]] = []

    def loss(self, batch: PairBatch) -> Tensor:
        """The batch's loss, at the temperature and weight that the controller chooses for it."""
        with torch.no_grad():
            sentences = [own.mean(dim=0) for own in batch.words.split(count_words(batch.windows))]
            surest = batch.teacher.masked_fill(~batch.distilled, ABSENT).amax(dim=(2, 3)).sigmoid()
            state = torch.stack(sentences).mean(dim=0), surest.mean(dim=0)[self._trainer.kept]
            losses = torch.stack([batch.span_loss.log1p(), batch.span_loss + batch.distillation(1)])
            features, plain_loss = (
                torch.cat([*state, losses]).cpu().nan_to_num(0, 0, 0).tensor_split([-1])
            )
        action = self._controller.act(features)
        self._latest = [(action, plain_loss.item())]
        acts, (warmer, heavier) = action.acts.item(), action.shifts.tolist()
        batch.temperature = shifted(batch.temperature, acts, warmer, TEMPERATURES)
        batch.weight = shifted(batch.weight, acts, heavier, WEIGHTS)
        return batch.loss()

    def after_step(self, done: int) -> None:
        """An action's reward is from the next batch's loss, and the change in F1 over 20 steps."""
        self._taken += self._latest
        if done % STEPS_A_REWARD == 0:
            before, self._quality = self._quality, self._judge()
            for (action, _), (_, loss) in pairwise(self._taken):
                self._controller.reinforce(action, reward(loss, self._quality - before))
            self._taken = self._taken[-1:]

    def _judge(self) -> float:
        """The mean of two F1s: new types against the marks, and old ones against the teacher."""
        found = self._decode(self._trainer.model.head, read_words(self._trainer, self._sample))
        scores = []
        for wanted, is_old in ((self._marks, False), (self._teachers, True)):
            a, b = (
                {e for e in s if self._trainer.inherited[e[3]] == is_old} for s in (found, wanted)
            )
            scores.append(2 * len(a & b) / (len(a) + len(b)) if a or b else 1.0)
        return sum(scores) / 2

    @torch.no_grad()
    def _decode(self, head: nn.Module, read: Reading) -> Entities:
        entities: Entities = set()
        floor = self._trainer.tensor(torch.tensor(THRESHOLD))
        for examples, words in read:
            windows = windows_of(examples)
            by_example = read_spans(head(self._trainer.tensor(words), windows), windows, floor)
            for example, found in zip(examples, by_example, strict=True):
                flat = decode_flat(Span(start, end, str(row), p) for start, end, row, p in found)
                entities |= {(example, span.start, span.end, int(span.label)) for span in flat}
        return entities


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
