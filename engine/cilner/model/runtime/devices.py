"""Which device runs the model, in what precision, and how much of a text at once."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from cilner.errors import InputError
from cilner.messages import Flag, Message, Remedy

PIECES_A_BATCH = {"cpu": 1024, "mps": 8192}
FEWEST_PIECES_ON_CUDA, MOST_PIECES_ON_CUDA = 512, 16_384
# Room for one piece's way through a base-sized encoder and the span head, about four times over.
BYTES_A_PIECE = 2**18
# Not cuDNN's kernel: it plans anew for each shape, and batches by length keep changing theirs.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or for None and "auto" the fastest one that works."""
    kind, _, index = (name or "auto").lower().partition(":")
    if index == "0" and kind in ("cpu", "mps"):
        index = ""
    if (kind, index) == ("cpu", ""):
        return torch.device("cpu")
    if kind == "cuda" and index.isdecimal() and cuda_failure(int(index)) is None:
        return torch.device(kind, int(index))
    present = {"cuda": cuda_failure() is None, "mps": torch.mps.is_available(), "cpu": True}
    usable = [kind for kind, found in present.items() if found]
    if (kind, index) == ("auto", ""):
        return torch.device(usable[0])
    if kind not in usable or index:
        raise InputError(
            Message(
                Flag("device", name),
                f": torch finds no such device on this machine, only {' and '.join(usable)}. ",
                Remedy("Use the fastest of those", "update", {"device": usable[0]}),
                ". `cilner doctor` says more.",
            )
        )
    return torch.device(kind)


def cuda_failure(index: int | None = None) -> str | None:
    """Why torch cannot compute on a card, by default the current one, or None if it can."""
    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.is_available() or (index or 0) >= torch.cuda.device_count():
            return "torch finds no CUDA device"
        try:
            _run_a_kernel(index)
        except RuntimeError as error:
            return str(error).strip().partition("\n")[0]
    return None


@cache
def _run_a_kernel(index: int | None) -> None:
    """A card counts as available even if this build has no kernels for it, or it is full."""
    torch.ones(1, device="cuda" if index is None else f"cuda:{index}").add(1).item()


@contextmanager
def mixed_precision(device: torch.device, *, cpu_too: bool = False) -> Iterator[None]:
    """Half precision and fused attention on CUDA, and bfloat16 on a CPU if that is asked for."""
    if device.type != "cuda":
        with torch.autocast("cpu", torch.bfloat16, enabled=cpu_too and device.type == "cpu"):
            yield
        return
    half = torch.float16 if needs_loss_scaling(device) else torch.bfloat16
    with torch.autocast("cuda", half), sdpa_kernel(_ATTENTION):
        yield


def needs_loss_scaling(device: torch.device) -> bool:
    """Cards without bfloat16 use float16, in which small gradients would round to zero."""
    return device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)


def pieces_a_batch(device: torch.device) -> int:
    """How much to read at once when no gradients are kept. On CUDA, free memory decides."""
    if device.type != "cuda":
        return PIECES_A_BATCH[device.type]
    unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    free = torch.cuda.mem_get_info(device)[0] + unused
    return max(FEWEST_PIECES_ON_CUDA, min(free // BYTES_A_PIECE, MOST_PIECES_ON_CUDA))
