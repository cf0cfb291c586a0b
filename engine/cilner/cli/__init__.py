"""The command line. Commands import what they need when they run, so that it starts quickly."""

import io
import sys
from typing import TYPE_CHECKING

from cilner.lazy import lazy_exports

if TYPE_CHECKING:
    from typer import Typer

    from cilner.cli.child import run_command as run_command
    from cilner.cli.learning import show_update as show_update
    from cilner.cli.options import (
        AsJson as AsJson,
        Device as Device,
        ProjectPath as ProjectPath,
        split_names as split_names,
    )
    from cilner.cli.output import (
        progress_bar as progress_bar,
        say as say,
        show as show,
        show_json as show_json,
        show_table as show_table,
        warn as warn,
    )
else:
    # For the commands that the front ends add.
    __getattr__ = lazy_exports(
        __name__,
        {
            "child": ["run_command"],
            "learning": ["show_update"],
            "options": ["AsJson", "Device", "ProjectPath", "split_names"],
            "output": ["progress_bar", "say", "show", "show_json", "show_table", "warn"],
        },
    )

__all__ = ["build_app", "main"]


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console with a narrow code page must not crash on a user's text.
            stream.reconfigure(errors="backslashreplace")
    build_app(*sys.argv[1:2])(prog_name="cilner")


def build_app(wanted: str | None = None) -> "Typer":
    """All the commands, or if the `wanted` one needs no others, only that."""
    from cilner.cli.app import assemble

    return assemble(wanted)
