"""The child's side of `cilner.background.UpdateProcess`: one JSON event a line."""

import os
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

from cilner.cli.output import show_json
from cilner.errors import Cancelled, CilnerError
from cilner.progress import Progress

if TYPE_CHECKING:
    from cilner.update.run import UpdateResult


def run_as_child(update: Callable[..., "UpdateResult"]) -> None:
    dismissed = threading.Event()

    def watch_input() -> None:
        os.read(sys.stdin.fileno(), 1)
        dismissed.set()

    def report(progress: Progress) -> None:
        if dismissed.is_set():
            raise Cancelled
        _send({"progress": asdict(progress)})
        # On Windows, loading a library hangs while a thread reads the input. So this starts late.
        if progress.total is not None and watcher.ident is None:
            watcher.start()

    watcher = threading.Thread(target=watch_input, daemon=True)
    if sys.platform != "win32":
        # The window or server that is waiting must stay quick.
        os.nice(5)
    try:
        _send({"version": update(on_progress=report).version.number})
    except CilnerError as error:
        _send({"error": str(error), "kind": type(error).__name__})
        raise


def _send(event: object) -> None:
    show_json(event, indent=None)
    sys.stdout.buffer.flush()
