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
