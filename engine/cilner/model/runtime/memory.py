"""Carrying on when a device's memory runs out, and giving memory back."""

import ctypes
import gc
import logging
import math
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from cilner.errors import DeviceMemoryError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Only CUDA's allocator has an error class. Its libraries, MPS and the CPU say it in words.
_SIGNS = ("out of memory", "_alloc_failed", "can't allocate memory", "not enough memory")


def in_parts_that_fit(
    work: Callable[[Sequence[Item]], Result],
    batch: Sequence[Item],
    undo: Callable[[], object] = lambda: None,
) -> list[Result]:
    """`[work(batch)]`, or if memory runs out, the results of its halves, quarters and so on.

    Each try starts again at the first item. So `work` must change nothing but what `undo` takes
    back, such as gradients, and should return nothing that stays on the device.
    """
    size = max(len(batch), 1)
    while True:
        try:
            return [work(batch[start : start + size]) for start in range(0, len(batch), size)]
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if size == 1:
                raise DeviceMemoryError from error
        # Only out here has the error let go of the failed try's tensors.
        undo()
        _release()
        size = math.ceil(size / 2)


def on_cpu_if_need_be(work: Callable[[str | None], Result], device: str | None) -> Result:
    """`work(device)`. If that fills a GPU that nobody asked for by name, `work("cpu")`."""
    try:
        return work(device)
    except (RuntimeError, DeviceMemoryError) as error:
        if not is_out_of_memory(error):
            raise
        if device not in (None, "auto") or not _chooses_a_gpu():
            raise DeviceMemoryError from error
    _release()
    logging.getLogger("cilner").warning("The GPU's memory is full, so the CPU takes over.")
    return on_cpu_if_need_be(work, "cpu")


def return_freed_memory() -> None:
    """glibc keeps what tensors leave behind, in holes that later tensors often cannot use."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def is_out_of_memory(error: BaseException) -> bool:
    return (
        isinstance(error, DeviceMemoryError)
        or type(error).__name__ == "OutOfMemoryError"
        or any(sign in str(error).lower() for sign in _SIGNS)
    )


def _chooses_a_gpu() -> bool:
    from cilner.model.runtime.devices import choose_device

    return choose_device().type != "cpu"


def _release() -> None:
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
