"""An update in a child process, so that a crash or a full memory leaves its caller alive."""

import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any

from cilner import errors
from cilner.progress import OnProgress, Progress, ignore_progress

SECONDS_TO_STOP_CLEANLY = 5


def cilner_command() -> list[str]:
    """How to run this installation's command line, also from inside an app bundle."""
    return [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-Pm", "cilner"]


class UpdateProcess:
    """Starts at once. One thread calls `wait`, and any thread may call `cancel`.

    The child stops when its standard input closes, so it does not outlive a killed parent.
    """

    def __init__(
        self,
        project: Path,
        *,
        method: str = "default",
        memory: str | int | None = None,
        relearn: Collection[str] = (),
        device: str | None = None,
    ) -> None:
        given = [("method", method), ("memory", memory), ("device", device)]
        given += [("relearn", name) for name in relearn]
        flags = [f"--{name}={value}" for name, value in given if value is not None]
        self._cancelled = False
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - `wait` closes it
        self._child = subprocess.Popen(
            [*cilner_command(), "update", "--as-child", *flags, "--", str(project)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    @property
    def pid(self) -> int:
        return self._child.pid

    def wait(self, on_progress: OnProgress = ignore_progress) -> int:
        """The candidate's number. Else it raises the child's error, or says how the child died."""
        with self._stderr, self._child as child:
            outcome: dict[str, Any] = {}
            try:
                for line in child.stdout or ():
                    event = (
                        json.loads(line) if line.startswith(b"{") and line.endswith(b"}\n") else {}
                    )
                    if "progress" in event:
                        on_progress(Progress(**event["progress"]))
                    else:
                        outcome.update(event)
            except BaseException:
                self.cancel()
                raise
            code = child.wait()
            if "version" in outcome:
                return int(outcome["version"])
            if self._cancelled:
                raise errors.Cancelled("The update was cancelled.")
            if "error" in outcome:
                raise getattr(errors, outcome["kind"], errors.CilnerError)(outcome["error"])
            self._stderr.seek(0)
            raise errors.CilnerError(_explain_death(code, self._stderr.read()))

    def cancel(self) -> None:
        """Returns at once. The child is killed if it has not stopped after a few seconds."""
        self._cancelled = True
        if self._child.stdin:
            self._child.stdin.close()
        killer = threading.Timer(SECONDS_TO_STOP_CLEANLY, self._child.kill)
        killer.daemon = True
        killer.start()


def _explain_death(code: int, stderr: bytes) -> str:
    last_words = stderr.decode(errors="replace").strip().splitlines()[-1:]
    cause = (
        "it was killed, most likely for lack of memory. Close other programs and try again"
        if code == -9
        else " ".join([f"it ended with code {code}.", *last_words]).rstrip(".")
    )
    return f"The update stopped: {cause}. The project is as it was."
