"""Sets the benchmark up, and reports on it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from cilner import CilnerError
from cilner.bench import make_predicted_project
from cilner.cli import say, show, show_json, show_table
from cilner_desktop.bench.material import make_project, write_batch
from cilner_desktop.requirements import require_qt

_OPEN = "import sys; from cilner_desktop.bench.opening import open_once; open_once(sys.argv[1])"


@contextmanager
def _scratch_for_a_window() -> Iterator[Path]:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    require_qt()
    with TemporaryDirectory(prefix="cilner-bench-", ignore_cleanup_errors=True) as scratch:
        # The user's own settings and recent projects stay as they are.
        os.environ["CILNER_HOME"] = str(Path(scratch, "home"))
        yield Path(scratch)


def run_benchmark(documents: int, encoder: str | None, as_json: bool) -> None:
    with _scratch_for_a_window() as folder:
        from cilner_desktop.bench.stopwatch import time_window

        say(f"Making a project of {documents:,} documents.")
        long_document = make_project(folder / "project", documents, encoder)
        batch = write_batch(folder / "batch.jsonl", documents // 2)
        timings = _time_opening(folder / "project")
        timings |= time_window(folder / "project", long_document, batch)
    figures = {
        name: {"times": len(ms), "median_ms": round(median(ms), 1), "worst_ms": round(max(ms), 1)}
        for name, ms in timings.items()
    }
    if as_json:
        show_json({"documents": documents, "timings": figures})
        return
    rows = ((name, *figure.values()) for name, figure in figures.items())
    show_table(("what", "times", "median ms", "worst ms"), rows, numbers=(1, 2, 3))
    show(
        "A stall is the time between two turns of the event loop, while passages are being marked."
    )


def run_entities_benchmark(documents: int, as_json: bool) -> None:
    with _scratch_for_a_window() as folder:
        from cilner_desktop.bench.entities import time_entities

        say(f"Making a project of {documents:,} documents.")
        make_predicted_project(folder / "project", documents)
        timings = time_entities(folder / "project")
    rows = [
        {
            "what": name,
            "median_ms": round(median(clock)),
            "worst_ms": round(max(clock)),
            "worst_cpu_ms": round(max(processor)),
        }
        for name, pairs in timings.items()
        for clock, processor in [zip(*pairs, strict=True)]
    ]
    if as_json:
        show_json({"documents": documents, "timings": rows})
    else:
        show_table(list(rows[0]), (list(row.values()) for row in rows), numbers=(1, 2, 3))


def _time_opening(project: Path) -> dict[str, list[float]]:
    started = perf_counter()
    with subprocess.Popen([sys.executable, "-Pc", _OPEN, project], stdout=subprocess.PIPE) as child:
        lines = child.stdout or ()
        timings = {line.decode().strip(): [1000 * (perf_counter() - started)] for line in lines}
    if child.returncode:
        raise CilnerError("The window did not open. Try `cilner app` to see why.")
    return timings
