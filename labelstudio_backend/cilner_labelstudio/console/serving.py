"""`cilner labelstudio serve`."""

import os
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from time import strftime

from cilner import Cancelled, CilnerError, Project
from cilner.cli import say, show_json
from cilner.messages import Message
from cilner_labelstudio.backend.events import Event, Tell
from cilner_labelstudio.backend.service import Service, Settings
from cilner_labelstudio.link import require_link

_STYLES = {"warning": "yellow", "waiting": "bold"}
_printing = threading.Lock()


def serve(path: Path, settings: Settings, register: bool, as_json: bool, as_child: bool) -> None:
    project = Project(path)
    tell = _print_json if as_json else _print_line
    stopped = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    with Service(project, settings, tell) as service, suppress(KeyboardInterrupt):
        # On Windows, loading a library hangs while a thread reads the input.
        if as_child and sys.platform != "win32":
            threading.Thread(target=_stop_with_input, args=(stopped,), daemon=True).start()
        if register:
            _register(project, service.url, tell)
        while not stopped.wait(0.2):
            pass


def _register(project: Project, url: str, tell: Tell) -> None:
    """A failure leaves the backend running: it may be registered already, or can be by hand."""
    from cilner_labelstudio.connect import register_backend
    from cilner_labelstudio.server import Server

    try:
        link = require_link(project)
        with Server.at(link.url) as server:
            warnings = register_backend(project, server, url)
        tell(Event("note", f"Registered in '{link.title}', {link.page}"))
    except CilnerError as error:
        warnings = [Message("The backend is running, but could not register. ", error.message)]
    for warning in warnings:
        tell(Event("warning", warning))


def _stop_with_input(stopped: threading.Event) -> None:
    """So that the backend does not outlive the program that started it."""
    os.read(sys.stdin.fileno(), 1)
    stopped.set()


def _print_line(event: Event) -> None:
    with _printing:
        say(f"{strftime('%H:%M:%S')} {event.message}", _STYLES.get(event.kind))


def _print_json(event: Event) -> None:
    with _printing, suppress(BrokenPipeError, Cancelled):
        show_json(asdict(event), indent=None)
