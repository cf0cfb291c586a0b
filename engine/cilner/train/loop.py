"""The one training loop. A method brings its weights, its batches and its loss."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from cilner.model.runtime.devices import needs_loss_scaling
from cilner.model.runtime.memory import in_parts_that_fit
from cilner.progress import Stage
from cilner.train.schedule import rate_factor

Item = TypeVar("Item")
Group = tuple[Iterable[nn.Parameter], float]
"""Some weights, and their highest learning rate."""


def train(
    groups: Iterable[Group],
    batches: Sequence[Sequence[Item]],
    loss_of: Callable[[Sequence[Item]], Tensor],
    stage: Stage,
    *,
    is_mean: bool = False,
    rate: Callable[[int, int], float] = rate_factor,
    weight_decay: float = 0.0,
    clip: float | None = None,
    after_step: Callable[[int], None] = lambda done: None,
) -> None:
    """Takes one AdamW step for each batch, and then tells `after_step` how many are done.

    A batch that memory cannot hold is given to `loss_of` in parts. Their losses are added up, or
    averaged if the loss `is_mean`. `rate` is the share of the highest rates at a step of so many.
    """
    optimised: list[dict[str, Any]] = [{"params": [*own], "lr": top} for own, top in groups]
    weights = [weight for group in optimised for weight in group["params"]]
    device = weights[0].device
    optimiser = torch.optim.AdamW(
        optimised, betas=(0.9, 0.98), weight_decay=weight_decay, fused=device.type != "mps"
    )
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate(step, len(batches)))
    scaler = torch.GradScaler(enabled=needs_loss_scaling(device))

    def backward(part: Sequence[Item], whole: int) -> Tensor:
        loss = loss_of(part) * (len(part) / whole if is_mean else 1)
        scaler.scale(loss).backward()
        return loss.detach()

    for done, batch in enumerate(batches, 1):
        losses = in_parts_that_fit(partial(backward, whole=len(batch)), batch, optimiser.zero_grad)
        if clip is not None:
            scaler.unscale_(optimiser)
            nn.utils.clip_grad_norm_(weights, clip)
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        rates.step()
        after_step(done)
        stage.advance(loss=sum(loss.item() for loss in losses))
