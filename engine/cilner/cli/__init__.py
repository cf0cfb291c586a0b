"""The command line. Commands import what they need when they run, so that it starts quickly."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typer import Typer

__all__ = ["build_app", "main"]

# Listing the commands means loading them all, so the page is kept ready. A test holds it true.
# To write it anew: COLUMNS=80 cilner 2> engine/cilner/cli/help.txt
HELP_PAGE = Path(__file__).with_name("help.txt")


def main() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(HELP_PAGE.read_text("utf-8"), end="")
        return
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console with a narrow code page must not crash on a user's text.
            stream.reconfigure(errors="backslashreplace")
    build_app(*sys.argv[1:2])(prog_name="cilner")


def build_app(wanted: str | None = None) -> "Typer":
    """All the commands, or if the `wanted` one needs no others, only that."""
    from cilner.cli.app import assemble

    return assemble(wanted)
