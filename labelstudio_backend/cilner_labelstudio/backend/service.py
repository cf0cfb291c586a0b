"""Running the backend on a port."""

import os
import socket
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import uvicorn

from cilner import InputError, Project
from cilner.messages import Message, Remedy
from cilner_labelstudio.backend.app import Limits, build_app
from cilner_labelstudio.backend.events import Event, Tell
from cilner_labelstudio.backend.gate import Gate
from cilner_labelstudio.backend.guard import is_loopback
from cilner_labelstudio.backend.predictor import Predictor
from cilner_labelstudio.backend.trainer import Trainer
from cilner_labelstudio.tokens import AUTH_VARIABLE, backend_auth

SECONDS_FOR_LAST_REQUESTS = 3


@dataclass(frozen=True, slots=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 0
    allow_no_auth: bool = False
    quiet_seconds: float = 10
    checked_for: Sequence[str] | None = None
    device: str | None = None
    gate: Gate = field(default_factory=Gate)
    limits: Limits = field(default_factory=Limits)


class Service:
    """Answers at `url`, on threads of its own, inside a `with` block."""

    def __init__(self, project: Project, settings: Settings, tell: Tell) -> None:
        self._project, self._settings, self._tell = project, settings, tell
        self._auth = backend_auth()
        if not (is_loopback(settings.host) or self._auth or settings.allow_no_auth):
            raise InputError(
                f"--host {settings.host}: other machines could reach the backend. Set "
                f"{AUTH_VARIABLE}=USER:PASSWORD, or give --allow-no-auth on a network you trust."
            )

    def __enter__(self) -> Self:
        project, settings, tell = self._project, self._settings, self._tell
        self._predictor = Predictor(project, tell, settings.device)
        # Loading torch stalls every thread, so it is done before any health check can come.
        if not self._predictor.load():
            tell(Event("warning", "No version is accepted yet. Predictions begin once one is."))
        listener = _listen(settings.host, settings.port)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.url = f"http://{host}:{listener.getsockname()[1]}"
        self._trainer = Trainer(
            project,
            tell,
            gate=settings.gate,
            quiet_seconds=settings.quiet_seconds,
            checked_for=settings.checked_for,
            device=settings.device,
        )
        app = build_app(project, self._predictor, self._trainer, tell, settings.limits, self._auth)
        config = uvicorn.Config(
            app,
            log_config=None,
            lifespan="off",
            timeout_graceful_shutdown=SECONDS_FOR_LAST_REQUESTS,
        )
        config.load()
        self._web = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._web.run, args=([listener],), daemon=True)
        self._thread.start()
        tell(Event("listening", f"Listening on {self.url}", url=self.url))
        return self

    def __exit__(self, *exception: object) -> None:
        self._web.should_exit = True
        self._trainer.close()
        self._thread.join()
        self._predictor.close()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        remedy = Remedy("Choose another port", "labelstudio serve", {"port": "N"})
        raise InputError(
            Message(f"Cannot listen on {host}:{port}: {cause}. ", remedy, ".")
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
