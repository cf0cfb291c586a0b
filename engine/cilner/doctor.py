"""Which device cilner will use on this machine, why, and what would give it a better one."""

import os
from dataclasses import asdict, dataclass
from typing import Any

import torch

from cilner.model.hub import choose_encoder
from cilner.model.runtime import nvidia
from cilner.model.runtime.devices import (
    choose_device,
    cuda_failure,
    needs_loss_scaling,
    pieces_a_batch,
)
from cilner.model.runtime.precision import cpu_prefers_bfloat16


@dataclass(frozen=True, slots=True)
class Diagnosis:
    device: str
    name: str
    reason: str
    remedy: str | None
    precision: str
    pieces_a_batch: int
    threads: int
    torch: str
    torch_cuda: str | None
    cards: list[nvidia.Card]
    cuda_visible_devices: str | None
    encoder: str
    encoder_reason: str

    @property
    def summary(self) -> str:
        return f"{self.device} ({self.name}) with torch {self.torch}"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def examine(device_name: str | None = None, lang: str = "en") -> Diagnosis:
    device = choose_device(device_name)
    reason, remedy = _explain(device, device_name)
    encoder, encoder_reason = choose_encoder(lang)
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
        precision = f"mixed, with {'float16' if needs_loss_scaling(device) else 'bfloat16'}"
    else:
        name = "Apple GPU" if device.type == "mps" else torch.backends.cpu.get_cpu_capability()
        precision = "mixed, with bfloat16" if cpu_prefers_bfloat16(device) else "float32"
    return Diagnosis(
        device=str(device),
        name=name,
        reason=reason,
        remedy=remedy,
        precision=precision,
        pieces_a_batch=pieces_a_batch(device),
        threads=torch.get_num_threads(),
        torch=str(torch.__version__),
        torch_cuda=torch.version.cuda,
        cards=nvidia.find_cards(),
        cuda_visible_devices=os.environ.get(nvidia.VISIBLE),
        encoder=encoder,
        encoder_reason=encoder_reason,
    )


def _explain(device: torch.device, asked_for: str | None) -> tuple[str, str | None]:
    if asked_for not in (None, "auto"):
        return "it was asked for", None
    if device.type == "mps":
        return "this Mac has a GPU that torch can use", None
    if device.type == "cuda":
        among = f" that {nvidia.VISIBLE} shows" if nvidia.VISIBLE in os.environ else ""
        return f"it is the first card{among}, and torch ran a kernel on it", None
    if obstacle := nvidia.find_obstacle():
        return obstacle.cause, obstacle.remedy
    # All looked well from outside, so torch's own words are the best there is.
    failure, card = cuda_failure() or "", nvidia.first_visible(nvidia.find_cards())
    if card and "no kernel image" in failure:
        return f"this build of torch has no kernels for the {card.name}", nvidia.advise(card)
    return f"nvidia-smi shows a card, but: {failure}", (
        "See with nvidia-smi whether other programs fill the card. After a driver update, restart "
        "the machine. In a container, pass the card in, as with `docker run --gpus all`."
    )
