"""Where cilner keeps what belongs to the user and to no project."""

import os
from pathlib import Path
from typing import Literal

from platformdirs import PlatformDirs


def user_folder(kind: Literal["data", "config", "log", "cache"]) -> Path:
    """The platform's usual place, or a folder under CILNER_HOME. It may not exist yet."""
    if home := os.environ.get("CILNER_HOME"):
        return Path(home).expanduser() / kind
    return Path(getattr(PlatformDirs("cilner", appauthor=False), f"user_{kind}_dir"))


def cache_folder(project: Path) -> Path:
    """A project's own, unless CILNER_CACHE names one for several projects to share."""
    return Path(os.environ.get("CILNER_CACHE") or project / "cache").expanduser() / "states"
