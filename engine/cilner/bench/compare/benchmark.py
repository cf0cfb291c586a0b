"""The parent's side: which runs there are, and so many of their processes at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from subprocess import DEVNULL, Popen
from time import sleep

from cilner.background import cilner_command
from cilner.bench.compare.job import Job
from cilner.bench.compare.options import Options
from cilner.bench.compare.results import Results, Run
from cilner.bench.compare.rows import Row, expand
from cilner.bench.compare.sequence import TaskSequence, Texts
from cilner.errors import InputError
from cilner.model.hub import default_encoder, locate_encoder

CHILD_COMMAND = "compare-one"
POLL_SECONDS = 0.2
LINES_OF_AN_ERROR = 30


class Benchmark:
    """Making one checks its rows, and writes nothing."""

    def __init__(
        self,
        sequences: Iterable[tuple[TaskSequence, Texts]],
        rows: Iterable[str],
        seeds: Sequence[int],
        options: Options,
        work: Path,
        results: Path | None = None,
    ) -> None:
        self.results = Results(results or work / "results.json")
        self._options = replace(
            options, encoder=options.encoder and locate_encoder(options.encoder)
        )
        self._texts = dict(sequences)
        by_order = {sequence.order: sequence for sequence in self._texts}
        wanted = dict.fromkeys(
            self._plan(by_order[order], row, seed)
            for row, order in expand(rows, by_order)
            for seed in seeds
        )
        if not wanted:
            raise InputError("There is nothing to run. Name at least one row, order and seed.")
        self._jobs = [Job(run, self._options, work, self.results.path) for run in wanted]

    def runs(self) -> list[Run]:
        """As far as each has come."""
        saved = self.results.read()
        return [saved.get(job.run.name, job.run) for job in self._jobs]

    def run(self, on_change: Callable[[list[Run]], None]) -> list[Run]:
        """Takes up every run that is not finished, failed ones too, in the order given."""
        runs = self.runs()
        self.results.save(*(replace(run, error=None) for run in runs if run.error or not run.steps))
        waiting: deque[Job] = deque()
        for job, run in zip(self._jobs, runs, strict=True):
            if not run.finished:
                self._texts[run.sequence].write(job.texts)
                waiting.append(job)
        seen = None
        for _ in _supervise(waiting, self._options.jobs):
            if seen != (seen := self.results.path.stat().st_mtime_ns):
                on_change(self.runs())
        on_change(runs := self.runs())
        return runs

    def _plan(self, sequence: TaskSequence, row: Row, seed: int) -> Run:
        options = self._options
        if row.is_joint and not sequence.fully_marked:
            raise InputError(
                f"The row '{row}' needs the steps' sentences marked for all types. Put them all in "
                f"joint.conll in {sequence.setting.corpus}, or leave that row out."
            )
        if row.is_spacy:
            start = PurePath(options.spacy_pipeline or "blank").name
            return Run(sequence, str(row), f"{start}, {options.spacy_epochs} epochs", seed)
        encoder = options.encoder or default_encoder(sequence.setting.lang)
        return Run(sequence, str(row), PurePath(encoder).name, seed)


def _supervise(waiting: deque[Job], at_once: int) -> Iterator[None]:
    """Yields often, until all have ended."""
    running: dict[Popen[bytes], Job] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                job = waiting.popleft()
                running[_start(job)] = job
            sleep(POLL_SECONDS)
            for child in [child for child in running if child.poll() is not None]:
                _note_any_failure(running.pop(child), child.returncode)
            yield
    finally:
        for child in running:
            child.kill()
            child.wait()


def _start(job: Job) -> Popen[bytes]:
    job.folder.mkdir(parents=True, exist_ok=True)
    (path := job.folder / "job.json").write_text(job.to_json(), encoding="utf-8")
    with job.log.open("wb") as log:
        return Popen(
            [*cilner_command(), "bench", CHILD_COMMAND, "--", str(path)],
            stdin=DEVNULL,
            stdout=log,
            stderr=log,
            env=_thread_limits(job.options.jobs) | os.environ,
        )


def _thread_limits(jobs: int) -> dict[str, str]:
    """Left alone, torch and the tokenizer of every process would each take all the cores."""
    if jobs == 1:
        return {}
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = os.environ.get("OMP_NUM_THREADS") or str(max((cores or 1) // jobs, 1))
    return dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), threads)


def _note_any_failure(job: Job, code: int) -> None:
    if not (run := job.as_saved().run).finished:
        lines = job.log.read_text("utf-8", "replace").strip().splitlines()[-LINES_OF_AN_ERROR:]
        if code < 0 or not lines:
            cause = ", perhaps for lack of memory: try fewer --jobs" if code == -9 else ""
            lines.append(f"Its process ended with code {code}{cause}.")
        job.results.save(replace(run, error="\n".join(lines)))
