"""The most memory that a process has held."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any


def peak_megabytes(usage: Any = None) -> int | None:
    """Of this process, or of the child whose `usage` came from `os.wait4`. None on Windows."""
    if sys.platform == "win32":
        return None
    import resource

    peak: int = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) // 10**6


def forget_peak() -> None:
    """Starts this process's count afresh. Only Linux can; elsewhere the earlier peak stands."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
