"""How long `cilner import` and `cilner check` take on a large file, and how much memory."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from time import monotonic
from typing import Any

from cilner.background import cilner_command
from cilner.bench.made_up import sentences, write_jsonl
from cilner.bench.memory import peak_megabytes
from cilner.errors import CilnerError
from cilner.project import DATABASE, Project

LABELS = ("PER", "LOC", "ORG", "DRUG")


def run(sizes: Iterable[int], *, check: bool) -> Iterator[dict[str, Any]]:
    """Each command is a process of its own, so its start-up counts."""
    for size in sizes:
        with tempfile.TemporaryDirectory(prefix="cilner-bench-") as name:
            work = Path(name)
            file = write_jsonl(work / "marked.jsonl", sentences(size, LABELS, seed=0))
            # Neither command loads the encoder, so nothing need be downloaded.
            (work / "config.json").write_text("{}", encoding="utf-8")
            with Project.create(work / "project", encoder=name) as project:
                project.close()
                cost = _measure("import", project.path, file)
                if (stored := len(project.documents)) != size:
                    raise CilnerError(f"The import kept {stored:,} of {size:,} documents.")
            sizes_mb = {
                "file_mb": _megabytes(file),
                "project_mb": _megabytes(project.path / DATABASE),
            }
            yield {"command": "import", "documents": size, **cost, **sizes_mb}
            if check:
                yield {"command": "check", "documents": size, **_measure("check", project.path)}


def _measure(command: str, *paths: Path) -> dict[str, Any]:
    started, usage = monotonic(), {}
    words = [*cilner_command(), command, *map(str, paths)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as child:
        if sys.platform != "win32":
            _, status, used = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            usage = {
                "cpu_seconds": round(used.ru_utime + used.ru_stime, 1),
                "peak_mb": peak_megabytes(used),
            }
    if child.returncode:
        raise CilnerError(f"`cilner {command}` failed. Mend that, and run the benchmark again.")
    return {"seconds": round(monotonic() - started, 1), **usage}


def _megabytes(path: Path) -> int:
    return round(path.stat().st_size / 10**6)
