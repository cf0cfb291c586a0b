"""The bundle's one program: the window, the command line, and their helper processes."""

import multiprocessing
import os
import sys
from pathlib import Path


def packages_folder(program: Path) -> Path:
    """Where build_bundle.py puts the Python packages."""
    if sys.platform == "darwin":
        return program.parents[1] / "Resources" / "packages"
    return program.parent / "_internal" / "packages"


def arguments_for(given: list[str]) -> list[str]:
    """A double click gives none, and means the window. Without a display, they mean the help."""
    has_display = sys.platform in ("win32", "darwin") or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    )
    if given[:1] == ["app"] and not has_display and not {"-h", "--help"} & {*given}:
        # Qt would abort the process.
        sys.exit("Error: there is no display for a window. Run this on a desktop, or with ssh -X.")
    return given or ["app" if has_display else "--help"]


if __name__ == "__main__":
    sys.path.append(str(packages_folder(Path(sys.executable).resolve())))
    multiprocessing.freeze_support()  # a helper process does its work here, and exits
    from cilner.cli import main

    sys.argv[1:] = arguments_for(sys.argv[1:])
    main()
