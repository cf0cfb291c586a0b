"""Kills cilner at random moments, and verifies each time that nothing was lost."""

import os
import random
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from cilner.bench import operations
from cilner.bench.killing import Run, run_forked
from cilner.bench.operations import OPERATIONS, PROJECT, State, release_for
from cilner.data import Span
from cilner.errors import CilnerError
from cilner.progress import OnProgress, Stage
from cilner.project import Project

EDIT = Span(0, 1, "LOC")


@dataclass(slots=True)
class Report:
    outcomes: dict[str, Counter[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def rows(self) -> list[dict[str, Any]]:
        columns = ("kills", "as before", "as after", "left files", "failures")
        return [
            {"operation": name, **{column: counts[column] for column in columns}}
            for name, counts in self.outcomes.items()
        ]


def run(kills: int, seed: int, on_progress: OnProgress) -> Report:
    """Half of the kills come after a random delay, and half just before a random write."""
    import torch

    # A forked child would hang on the parent's pool of threads.
    torch.set_num_threads(1)
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    rng, report = random.Random(seed), Report()
    with tempfile.TemporaryDirectory(prefix="cilner-bench-") as name:
        work = Path(name).resolve()
        os.environ["CILNER_HOME"] = str(work / "user")  # these exports are not the user's
        Stage(on_progress, "Making a project")
        operations.set_the_scene(work / "scene", work / "encoder")
        stage, names = Stage(on_progress, "Killing", kills), list(OPERATIONS)
        for index, operation in enumerate(names[:kills]):
            trial = _Trial(operation, work)
            counts = report.outcomes[operation] = Counter()
            for number in range(len(range(index, kills, len(names)))):
                moment = trial.kill(rng, by_time=number % 2 == 1)
                problems = trial.verify(counts)
                counts.update(kills=1, failures=int(bool(problems)))
                report.problems += (f"{operation}, killed {moment}: {p}" for p in problems)
                stage.advance()
    return report


class _Trial:
    """Each run starts from a fresh copy of the scene."""

    def __init__(self, operation: str, work: Path) -> None:
        self._operation, self._scene, self._folder = operation, work / "scene", work / "trial"
        self._project = self._folder / PROJECT
        self._start_afresh()
        with Project(self._project) as project:
            project.editor.record(1, marks=[EDIT])
            self._texts = [document.text for document in project.dump()][:20]
            self._expected = {v.number: self._predict(project, v.number) for v in project.versions}
        self._before = State.of(self._project)
        self._whole = self._run()
        with release_for(operation):
            self._after = State.of(self._project)

    def kill(self, rng: random.Random, *, by_time: bool) -> str:
        """Tries until a kill lands before the operation's end, and says when it did."""
        if not by_time:
            step = rng.randrange(self._whole.steps)
            while not self._run(kill_at_step=step).was_killed:
                step -= 1
            return f"at write {step}"
        share, seconds = rng.random(), self._whole.seconds
        while not (finished := self._run(kill_after=share * seconds)).was_killed:
            seconds = min(seconds, finished.seconds) * 0.9
        return f"after {share * seconds:.3f} s"

    def verify(self, counts: Counter[str]) -> list[str]:
        try:
            return list(self._problems(counts))
        except (CilnerError, OSError, sqlite3.Error) as error:
            return [str(error)]

    def _problems(self, counts: Counter[str]) -> Iterator[str]:
        """The project must be as before or as after. Then a second run must work, and tidy up."""
        yield from operations.half_made(self._folder, self._before)
        counts["left files"] += any(self._folder.rglob(".*"))
        with release_for(self._operation):
            state = State.of(self._project)
            yield from state.damage
            if state not in (self._before, self._after):
                yield "the marks or versions are neither as before nor as after"
            counts["as before" if state == self._before else "as after"] += 1
            with Project(self._project) as project:
                accepted = project.versions.resolve(None).number
                if self._predict(project, None) != self._expected[accepted]:
                    yield "the accepted version predicts otherwise"
            OPERATIONS[self._operation](self._folder)
            state = State.of(self._project)
            if (state.documents, state.damage) != (self._after.documents, ()):
                yield "a second run did not finish the work"
            yield from (f"{name} was left behind" for name in operations.leftovers(self._folder))

    def _predict(self, project: Project, version: int | None) -> list[list[Span]]:
        return list(project.predict(self._texts, version=version))

    def _run(self, kill_after: float | None = None, kill_at_step: int | None = None) -> Run:
        self._start_afresh()
        return run_forked(self._prepare, kill_after=kill_after, kill_at_step=kill_at_step)

    def _prepare(self) -> Callable[[], None]:
        """A mark is committed just before, as by an open window. It is still only in the log."""
        window = Project(self._project)
        window.editor.record(1, marks=[EDIT])
        return partial(self._work, window)

    def _work(self, window: Project) -> None:
        with window, release_for(self._operation):
            OPERATIONS[self._operation](self._folder)

    def _start_afresh(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        shutil.copytree(self._scene, self._folder)
