"""How long work reports on itself."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic


@dataclass(frozen=True, slots=True)
class Progress:
    """One report. `total` and `seconds_left` are of this stage, and None where unknown."""

    stage: str
    done: int = 0
    total: int | None = None
    seconds_left: float | None = None
    loss: float | None = None


OnProgress = Callable[[Progress], None]
"""Called often during long work. It may raise `Cancelled` to stop that work."""


def ignore_progress(progress: Progress) -> None:
    """The callback for callers that do not watch."""


class Stage:
    """Counts the work of one stage, and estimates the time left from its pace so far."""

    def __init__(self, on_progress: OnProgress, name: str, total: int | None = None) -> None:
        self._on_progress = on_progress
        self._name = name
        self._total = total
        self._done = 0
        self._started = monotonic()
        on_progress(Progress(name, 0, total))

    def advance(self, amount: int = 1, *, loss: float | None = None) -> None:
        self._done += amount
        seconds_left = None
        if self._total is not None and self._done:
            pace = (monotonic() - self._started) / self._done
            seconds_left = pace * max(self._total - self._done, 0)
        self._on_progress(Progress(self._name, self._done, self._total, seconds_left, loss))
