"""How the backend tells its user what it is doing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Event:
    kind: Literal["listening", "note", "warning", "pulled", "training", "waiting", "accepted"]
    message: str
    version: int | None = None
    url: str | None = None


Tell = Callable[[Event], None]
