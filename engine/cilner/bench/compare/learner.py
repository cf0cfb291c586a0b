"""What a run needs of a way of learning."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from cilner.bench.compare.metrics import Relabeling
from cilner.data import Document, Span
from cilner.progress import OnProgress


@dataclass(frozen=True, slots=True)
class Update:
    version: int
    device: str = "CPU"
    relabeled: Sequence[Relabeling] = ()
    gpu_mb: int | None = None


class Learner(Protocol):
    """Its state is in a folder, so that another process can go on from any kept version."""

    def learn(self, step: int, documents: Sequence[Document], on_progress: OnProgress) -> Update:
        """The documents are marked only for the types to learn."""

    def predict(self, version: int, texts: Iterable[str]) -> Iterable[Sequence[Span]]: ...

    def keep(self, version: int) -> None:
        """Builds on this version from now on, and deletes the weights that it does not need."""

    def close(self) -> None: ...
