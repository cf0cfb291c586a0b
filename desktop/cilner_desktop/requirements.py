"""Whether a window can open here. Where it cannot, Qt would abort the process."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec

from cilner import CilnerError

SECONDS_TO_WAIT_FOR_THE_DISPLAY = 30
LIBRARIES = (
    "libegl1 libgl1 libdbus-1-3 libfontconfig1 libxkbcommon-x11-0 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)
_TRY_TO_OPEN = "from PySide6.QtWidgets import QApplication; QApplication([])"


def require_qt() -> None:
    if not (find_spec("PySide6") and find_spec("pyqtgraph")):
        raise CilnerError(
            "The window needs the `desktop` extra, which is not installed. Install cilner as you "
            'did before, with the extra: for example, pip install "cilner[desktop]".'
        )
    if sys.platform in ("win32", "darwin") or getattr(sys, "frozen", False):
        return
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise CilnerError(
            "There is no display to open a window on: neither DISPLAY nor WAYLAND_DISPLAY is set. "
            "Run this on a desktop or through `ssh -X`, or use the commands in `cilner --help`."
        )
    if complaint := _try_to_open():
        raise CilnerError(_explain(complaint))


def _try_to_open() -> str | None:
    """What Qt says as it fails in a process of its own. Meanwhile this one loads the window."""
    with subprocess.Popen([sys.executable, "-Pc", _TRY_TO_OPEN], stderr=subprocess.PIPE) as trial:
        with suppress(ImportError):
            import_module("cilner_desktop.application")
        try:
            _, complaint = trial.communicate(timeout=SECONDS_TO_WAIT_FOR_THE_DISPLAY)
        except subprocess.TimeoutExpired:
            trial.kill()
            return "could not connect to display"
    return (complaint.decode(errors="replace").strip() or "no reason") if trial.returncode else None


def _explain(complaint: str) -> str:
    if "could not connect to display" in complaint:
        return (
            f"The display {os.environ.get('DISPLAY', '')!r} does not answer. Check DISPLAY, "
            "or use the commands in `cilner --help`."
        )
    missing = re.search(r"(\S+): cannot open shared object", complaint)
    cause = f"{missing[1]} is missing" if missing else complaint.strip().splitlines()[0].rstrip(".")
    return (
        f"Qt cannot start: {cause}. It needs some system libraries. On Debian or Ubuntu: "
        f"sudo apt install {LIBRARIES}"
    )
