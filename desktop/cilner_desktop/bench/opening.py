"""A fresh process that opens a project as `cilner app` does, says so, and ends."""

from pathlib import Path

from cilner.cli import build_app
from cilner_desktop.requirements import require_qt


def open_once(project: str) -> None:
    build_app()
    require_qt()
    from cilner_desktop.bench.stopwatch import open_editor

    window, _ = open_editor(Path(project), lambda: print("start: the window", flush=True))
    print("start: the first passage", flush=True)
    window.quit()
