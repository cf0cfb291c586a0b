"""Which device runs the model, and in what precision."""

import torch

from cilner.errors import InputError


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or for None and "auto" the fastest one present."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    usable = [kind for kind, found in present.items() if found]
    if name in (None, "auto"):
        return torch.device(usable[0])
    kind, _, index = str(name).lower().partition(":")
    count = torch.cuda.device_count() if kind == "cuda" else 1
    if kind not in usable or index not in ("", *map(str, range(count))):
        raise InputError(
            f"--device {name}: torch finds no such device on this machine. "
            f"Use {' or '.join(usable)}, or leave the option out."
        )
    return torch.device(str(name).lower())


def mixed_precision(device: torch.device) -> torch.autocast:
    """Half precision on CUDA, and no change elsewhere."""
    if device.type != "cuda":
        return torch.autocast("cpu", enabled=False)
    return torch.autocast("cuda", torch.float16 if needs_loss_scaling(device) else torch.bfloat16)


def needs_loss_scaling(device: torch.device) -> bool:
    """Cards without bfloat16 use float16, in which small gradients would round to zero."""
    return device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)


def pieces_a_batch(device: torch.device) -> int:
    """How much to read at once when no gradients are kept."""
    return 1024 if device.type == "cpu" else 8192
