"""Runs a fast export's graphs, with numpy and ONNX Runtime alone."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from cilner.errors import ModelError
from cilner.model.numpy_head import Floats
from cilner.model.windows import Window, batch_by_length

Result = TypeVar("Result")

PIECES_A_BATCH = 448
LEAST_PIECES_A_BATCH = 128


class Caution(NamedTuple):
    """The doubt above which a piece takes the long way. Below 0, every piece does."""

    gate: float
    exit: float


NO_SHORTCUTS = Caution(-1.0, -1.0)


class Network:
    """An encoder that `network.write_network` wrote.

    ONNX Runtime gets no threads of its own, which would not survive a fork. Python's threads take
    whole batches instead, and so also share the work between the multiplications.
    """

    def __init__(self, graph: bytes, caution: Caution) -> None:
        self.graph = graph
        self.caution = caution
        self._session = open_graph(graph)

    def read(
        self, windows: Sequence[Window], use: Callable[[Floats, Sequence[Window]], Sequence[Result]]
    ) -> dict[Window, Result]:
        """What `use` makes of each window, given a batch's rows and windows."""
        limits = {name: np.array(x, np.float32) for name, x in self.caution._asdict().items()}

        def read_batch(batch: list[int]) -> Iterator[tuple[Window, Result]]:
            own = [windows[index] for index in batch]
            (outputs,) = self._session.run(None, pack(own) | limits)
            return zip(own, use(outputs, own), strict=True)

        threads = count_threads()
        share = sum(len(window.pieces) for window in windows) // (2 * threads - 1)
        budget = min(max(share, LEAST_PIECES_A_BATCH), PIECES_A_BATCH)
        batches = batch_by_length(windows, budget)[::-1]
        if min(threads, len(batches)) <= 1:
            return dict(pair for batch in batches for pair in read_batch(batch))
        with ThreadPoolExecutor(threads) as pool:
            return dict(pair for pairs in pool.map(read_batch, batches) for pair in pairs)


def rows_by_window(rows: Floats, windows: Sequence[Window]) -> list[Floats]:
    return np.split(rows, np.cumsum([len(window.pieces) for window in windows[:-1]], dtype=int))


def pack(windows: Sequence[Window]) -> dict[str, NDArray[Any]]:
    """The windows end to end. Only attention sees them as a padded `grid` of their rows."""
    lengths = np.array([len(window.pieces) for window in windows])
    starts = lengths.cumsum() - lengths
    mask = np.arange(lengths.max()) < lengths[:, None]
    owners, places = mask.nonzero()
    leads, is_word = np.arange(lengths.sum()), np.zeros(lengths.sum(), np.float32)
    for window, start in zip(windows, starts, strict=True):
        bounds = window.bounds + start
        leads[bounds[0] : bounds[-1]] = np.repeat(bounds[:-1], np.diff(bounds))
        is_word[bounds[0] : bounds[-1]] = 1
    return {
        "pieces": np.concatenate([window.pieces for window in windows]),
        "places": places,
        "owners": owners,
        "leads": leads,
        "is_word": is_word,
        "grid": (starts[:, None] + np.arange(lengths.max())) * mask,
        "mask": np.where(mask, 0, -1e4).astype(np.float32),
    }


def count_threads() -> int:
    """OMP_NUM_THREADS, as for torch, or else every core."""
    if (named := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(named), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_graph(graph: bytes) -> Any:
    # Unless told not to, ONNX Runtime reports its use to its maker.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError as error:
        raise ModelError(
            f"This export needs ONNX Runtime, which cannot be imported: {error}. "
            "Run `pip install onnxruntime`."
        ) from error
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
