"""Telling the user how a benchmark is going, and keeping its report up to date."""

from collections.abc import Iterable
from pathlib import Path

from cilner.bench.compare.benchmark import Benchmark
from cilner.bench.compare.metrics import micro_f1
from cilner.bench.compare.report import write_report
from cilner.bench.compare.results import Run
from cilner.bench.compare.summary import summarise
from cilner.cli.output import progress_bar, say
from cilner.errors import CilnerError
from cilner.progress import Stage
from cilner.text.plural import plural


def run_with_progress(benchmark: Benchmark, folder: Path) -> list[Run]:
    """The report in `folder` is written again whenever a run ends."""
    runs = benchmark.runs()
    ended = {run.name for run in runs if run.finished}
    done = sum(run.steps_done for run in runs)
    with progress_bar() as on_progress:
        stage = Stage(on_progress, "Steps", sum(len(run.sequence.tasks) for run in runs) - done)

        def note(runs: list[Run]) -> None:
            nonlocal done
            stage.advance(-done + (done := sum(run.steps_done for run in runs)))
            if news := [r for r in runs if (r.finished or r.error) and r.name not in ended]:
                ended.update(run.name for run in news)
                say("\n".join(map(_outcome, news)))
                # Plots wait for the end, as drawing them would slow the runs that are being timed.
                write_report(list(summarise(runs)), folder, plots=False)

        runs = benchmark.run(note)
    write_report(list(summarise(runs)), folder)
    return runs


def require_finished(runs: Iterable[Run]) -> None:
    if failed := [run for run in runs if not run.finished]:
        raise CilnerError(
            f"{plural(len(failed), 'run')} failed. Mend the cause, and give the same command "
            f"again to resume. The first was {_outcome(failed[0])}"
        )


def _outcome(run: Run) -> str:
    if run.finished:
        return f"{run.title}: micro-F1 {100 * micro_f1(run.steps[-1].scores or ()):.1f}"
    last_words = (run.error or "").rpartition("\n")[2].removeprefix("Error: ")
    return f"{run.title}: {last_words}"
