"""The one file that holds all that a report needs. Many processes add to it."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from cilner.atomic import atomic_write
from cilner.bench.compare.metrics import Scores
from cilner.bench.compare.sequence import Setting, TaskSequence, short_digest
from cilner.drift.scoring import Counts
from cilner.errors import InputError

FORMAT = 1
SEQUENCE_KEY = "course"


@dataclass(frozen=True, slots=True)
class Step:
    """One update, and what was measured after it."""

    number: int
    version: int
    seconds: float
    machine: str
    peak_mb: int | None = None
    gpu_mb: int | None = None
    scores: Scores | None = None
    relabeled: tuple[Counts, Counts] | None = None
    """By entity, and by word."""
    cpu_seconds: float | None = None

    def to_json(self) -> dict[str, Any]:
        counts: dict[str, Any] = {
            "scores": self.scores and [[astuple(own) for own in task] for task in self.scores],
            "relabeled": self.relabeled and [astuple(own) for own in self.relabeled],
        }
        return asdict(replace(self, scores=None, relabeled=None)) | counts

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        scores, relabeled = fields["scores"], fields["relabeled"]
        counts: dict[str, Any] = {
            "scores": scores and [[Counts(*own) for own in task] for task in scores],
            "relabeled": relabeled and tuple(Counts(*own) for own in relabeled),
        }
        return cls(**fields | counts)


@dataclass(frozen=True, slots=True)
class Run:
    sequence: TaskSequence
    row: str
    model: str
    """The encoder's name, or the spaCy pipeline's and its epochs."""
    seed: int
    steps: tuple[Step, ...] = ()
    error: str | None = None

    @property
    def name(self) -> str:
        """The same on every machine, and fit for a folder."""
        words = re.sub(r"[^a-z0-9]+", "-", f"{self.row} {self.sequence.order}".lower())[:60]
        return f"{words}-{short_digest([astuple(self.sequence), self.row, self.model, self.seed])}"

    @property
    def title(self) -> str:
        return f"{self.row}, order {self.sequence.order}, seed {self.seed}"

    @property
    def steps_done(self) -> int:
        return self.steps[-1].number + 1 if self.steps else 0

    @property
    def finished(self) -> bool:
        return self.steps_done == len(self.sequence.tasks)

    def to_json(self) -> dict[str, Any]:
        fields = asdict(replace(self, steps=())) | {"steps": [s.to_json() for s in self.steps]}
        return {SEQUENCE_KEY: fields.pop("sequence"), **fields}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        fields = dict(fields)
        saved = dict(fields.pop(SEQUENCE_KEY))
        saved |= {"setting": Setting(**saved["setting"]), "tasks": (*map(tuple, saved["tasks"]),)}
        steps = tuple(map(Step.from_json, fields.pop("steps")))
        return cls(TaskSequence(**saved), steps=steps, **fields)


class Results:
    """A JSON file of runs by name. It is whole at every moment."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Run]:
        try:
            return {name: Run.from_json(fields) for name, fields in self._entries().items()}
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise self._foreign() from error

    def save(self, *runs: Run) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.path}.lock"):
            entries = self._entries() | {run.name: run.to_json() for run in runs}
            lines = ",\n".join(
                json.dumps({name: fields}, separators=(",", ":"))[1:-1]
                for name, fields in entries.items()
            )
            with atomic_write(self.path) as file:
                file.write(f'{{"format":{FORMAT},"runs":{{\n{lines}\n}}}}\n'.encode())

    def _entries(self) -> dict[str, Any]:
        if not self.path.exists():
            return {}
        try:
            content = json.loads(self.path.read_bytes())
            if content["format"] == FORMAT:
                return dict(content["runs"])
        except (ValueError, KeyError, TypeError) as error:
            raise self._foreign() from error
        raise self._foreign()

    def _foreign(self) -> InputError:
        return InputError(
            f"{self.path} does not hold results that this release can read. "
            "Name another file, or another --work folder."
        )


def merge(paths: Iterable[Path]) -> list[Run]:
    """Of two copies of a run, the one that went further is kept, or else the later."""
    runs: dict[str, Run] = {}
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path}: there is no such file. Name a benchmark's results.json.")
        for name, run in Results(path).read().items():
            if run.steps_done >= runs.get(name, run).steps_done:
                runs[name] = run
    return list(runs.values())
