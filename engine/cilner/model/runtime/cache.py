"""An encoder's states on disk, so that later updates need not work them out again.

Not diskcache: it checks no content, and its index can name any file to unpickle or delete.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cilner.model.windows import Window

# About 20,000 sentences with the default encoder.
MOST_BYTES = 2_000_000_000
_DIGEST_BYTES = 16


class StateCache:
    """A file for each window, at half precision. Nothing here is needed: it can all be redone."""

    def __init__(self, folder: Path, most_bytes: int = MOST_BYTES) -> None:
        self._folder = folder
        self._most_bytes = most_bytes
        self._held = 0
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            self._trim_to(most_bytes)

    def read(
        self,
        weights: bytes,
        windows: Sequence[Window],
        compute: Callable[[Sequence[Window]], Tensor],
    ) -> Tensor:
        """Padded states, on the CPU. `weights` is a fingerprint of all that `compute` uses."""
        paths = {w: self._folder / _digest(weights + w.pieces.tobytes()).hex() for w in windows}
        states = {w: own for w in windows if (own := _load(paths[w], len(w.pieces))) is not None}
        if unread := [window for window in windows if window not in states]:
            for window, padded in zip(unread, compute(unread).cpu(), strict=True):
                states[window] = self._keep(paths[window], padded[: len(window.pieces)])
        return pad_sequence([states[window].float() for window in windows], batch_first=True)

    def _keep(self, path: Path, states: Tensor) -> Tensor:
        """The states as a later update will find them, so that it learns the same."""
        compact = states.half()
        if not compact.isfinite().all():
            return states
        content = compact.numpy().tobytes()
        with suppress(OSError):
            if self._held + len(content) > self._most_bytes:
                self._trim_to(self._most_bytes * 4 // 5)
            self._held += path.write_bytes(_digest(content) + content)
        return compact

    def _trim_to(self, size: int) -> None:
        """Those that were read longest ago go first."""
        files = sorted((e.stat().st_mtime, e.stat().st_size, e.path) for e in self._entries())
        self._held = sum(own for _, own, _ in files)
        for _, own, path in files:
            if self._held > size:
                Path(path).unlink()
                self._held -= own

    def _entries(self) -> Iterable[os.DirEntry[str]]:
        with os.scandir(self._folder) as entries:
            return [e for e in entries if len(e.name) == 2 * _DIGEST_BYTES and _is_hex(e.name)]


def fingerprint(weights: Iterable[Tensor]) -> bytes:
    """Training moves every weight of a layer, so a sample of each tensor tells versions apart."""
    samples = [w.detach().flatten()[:: w.numel() // 1009 + 1].float() for w in weights]
    return _digest(torch.cat(samples).cpu().numpy().tobytes())


def _load(path: Path, pieces: int) -> Tensor | None:
    """None if it is missing, or was cut short by a kill or a full disk."""
    try:
        content = bytearray(path.read_bytes())
        os.utime(path)
    except OSError:
        return None
    body = memoryview(content)[_DIGEST_BYTES:]
    if content[:_DIGEST_BYTES] != _digest(body):
        return None
    return torch.from_numpy(np.frombuffer(body, np.float16).reshape(pieces, -1))


def _digest(content: bytes | memoryview) -> bytes:
    return hashlib.blake2b(content, digest_size=_DIGEST_BYTES).digest()


def _is_hex(name: str) -> bool:
    return not name.strip("0123456789abcdef")
