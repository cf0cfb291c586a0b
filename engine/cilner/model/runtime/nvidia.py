"""NVIDIA cards, and the builds of torch that suit them, without loading torch.

packaging/bootstrap.py uses this before anything is installed, so it needs only Python itself.
"""

import math
import os
import re
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

TORCH_INDEX = "https://download.pytorch.org/whl/"
VISIBLE = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True, slots=True)
class Build:
    """One of PyTorch's builds. A driver is given by its CUDA version, a card by its capability."""

    name: str
    oldest_driver: float
    oldest_card: float
    newest_card: float = math.inf

    def has_kernels_for(self, card: "Card") -> bool:
        return card.capability is None or self.oldest_card <= card.capability <= self.newest_card


BUILDS = (Build("cu130", 13.0, 7.5), Build("cu128", 12.8, 7.5), Build("cu126", 12.0, 5.0, 9.0))


@dataclass(frozen=True, slots=True)
class Card:
    uuid: str
    name: str
    memory_mib: int | None
    capability: float | None
    driver: float | None
    """The newest CUDA version that the driver runs."""

    @property
    def builds(self) -> list[str]:
        """The builds that this card and its driver can run, best first."""
        driver = self.driver or 0
        return [b.name for b in BUILDS if driver >= b.oldest_driver and b.has_kernels_for(self)]


@dataclass(frozen=True, slots=True)
class Obstacle:
    """Why torch cannot use an NVIDIA card."""

    cause: str
    remedy: str | None = None


def read_cards(ask: Callable[[Sequence[str]], str | None]) -> list[Card]:
    """`ask` gives what a command prints, or None if it fails."""
    query = ["nvidia-smi", "--format=csv,noheader,nounits"]
    fields = "--query-gpu=uuid,name,memory.total"
    # Drivers from before CUDA 11.6 refuse the last field.
    listing = ask([*query, f"{fields},compute_cap"]) or ask([*query, fields])
    if not listing:
        return []
    banner = re.search(r"CUDA[\w ]* Version\s*:\s*(\d+\.\d+)", ask(["nvidia-smi"]) or "")
    driver = float(banner[1]) if banner else None
    rows = re.findall(r"^(GPU-\S+), ([^,\n]+), (\d*)[^,\n]*(?:, (\d+\.\d+))?", listing, re.M)
    return [
        Card(uuid, name, int(memory) if memory else None, float(level) if level else None, driver)
        for uuid, name, memory, level in rows
    ]


@cache
def find_cards() -> list[Card]:
    return read_cards(_ask)


def first_visible(cards: Sequence[Card]) -> Card | None:
    """The card that CUDA would number 0."""
    wanted = os.environ.get(VISIBLE, "0").partition(",")[0].strip()
    for index, card in enumerate(cards):
        by_name = wanted.startswith("GPU-") and card.uuid.startswith(wanted)
        if wanted == str(index) or by_name or wanted.startswith("MIG-"):
            return card
    return None


def cuda_of_torch() -> str | None:
    """The CUDA version that the installed torch was built for, read from its files."""
    spec = find_spec("torch")
    try:
        source = Path(spec.origin or "").with_name("version.py").read_text("utf-8") if spec else ""
    except (OSError, ValueError):
        return None
    found = re.search(r"""^cuda\b.*= ['"](\d+\.\d+)""", source, re.M)
    return found[1] if found else None


def find_obstacle() -> Obstacle | None:
    """None if all that can be seen without loading torch says that it will use a card."""
    if not (cards := find_cards()):
        return Obstacle("nvidia-smi shows no NVIDIA card")
    if not (card := first_visible(cards)):
        return Obstacle(
            f"{VISIBLE}='{os.environ[VISIBLE]}' hides the {cards[0].name}",
            f"Unset {VISIBLE}, or set it to a card's number, such as 0.",
        )
    if not (cuda := cuda_of_torch()):
        cause = f"this build of torch has no CUDA, so it cannot use the {card.name}"
        return Obstacle(cause, advise(card))
    # A driver runs any build of its own major version.
    if card.driver and card.driver < int(float(cuda)):
        cause = f"torch was built for CUDA {cuda}, and the driver stops at CUDA {card.driver}"
        return Obstacle(cause, advise(card))
    name = f"cu{cuda.replace('.', '')}"
    if any(build.name == name and not build.has_kernels_for(card) for build in BUILDS):
        cause = f"has no kernels for the {card.name} (compute capability {card.capability})"
        return Obstacle(f"the {name} build of torch {cause}", advise(card))
    return None


def advise(card: Card) -> str:
    """How to get a torch that runs on this card."""
    fitting = [build for build in BUILDS if build.has_kernels_for(card)]
    if not fitting:
        return "No current build of torch runs on a card this old."
    name = card.builds[0] if card.builds else fitting[-1].name
    command = f"python -m pip install --force-reinstall torch --index-url {TORCH_INDEX}{name}"
    if card.builds:
        return f"Install the build that suits it: {command}"
    needed = f"CUDA {fitting[-1].oldest_driver} or newer"
    return f"Update the NVIDIA driver to one for {needed}, and then: {command}"


def _ask(command: Sequence[str]) -> str | None:
    hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        answer = subprocess.run(
            command, capture_output=True, check=True, timeout=10, creationflags=hidden
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.decode(errors="replace")
