"""Runs public commands as a user would, and keeps each result so that a killed run can resume."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any

from cilner.atomic import atomic_write
from cilner.background import cilner_command
from cilner.errors import CilnerError


class Journal:
    """The results of one benchmark, in `results.json` in its working folder."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / "results.json"
        self.results: dict[str, Any] = {"settings": settings}
        if self._path.exists():
            self.results = json.loads(self._path.read_bytes())
        if self.results.get("settings") != settings:
            raise CilnerError(
                f"{folder} holds a run with other settings. Name another --work folder."
            )

    def once(self, name: str, measure: Callable[[], Any]) -> Any:
        """The saved result, or else a new one, which is saved."""
        if name not in self.results:
            self.results[name] = measure()
            with atomic_write(self._path) as file:
                file.write(json.dumps(self.results, indent=1).encode())
        return self.results[name]


def run(*arguments: object) -> str:
    """A command's output. Its progress and errors pass through."""
    words = [str(argument) for argument in arguments]
    result = subprocess.run([*cilner_command(), *words], stdout=subprocess.PIPE, encoding="utf-8")
    if result.returncode:
        raise CilnerError(
            f"`cilner {' '.join(words)}` failed. Mend that, and run the benchmark again."
        )
    return result.stdout


def report(*arguments: object) -> Any:
    return json.loads(run(*arguments, "--json"))


def timed_update(project: Path, *flags: object) -> dict[str, Any]:
    """The candidate's number, the whole command's time, and the most memory any command took."""
    started = monotonic()
    version = report("update", project, *flags)["version"]
    return {
        "version": version,
        "seconds": round(monotonic() - started),
        "peak_mb": _peak_megabytes(),
    }


def _peak_megabytes() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit // 10**6
