"""All that a run's process is told, and where its files are."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from cilner.bench.compare.options import Options
from cilner.bench.compare.results import Results, Run


@dataclass(frozen=True, slots=True)
class Job:
    run: Run
    options: Options
    work: Path
    results_path: Path

    @property
    def results(self) -> Results:
        return Results(self.results_path)

    @property
    def texts(self) -> Path:
        return self.work / "texts" / self.run.sequence.digest

    @property
    def folder(self) -> Path:
        return self.work / "runs" / self.run.name

    @property
    def state(self) -> Path:
        """The project, or the spaCy pipes."""
        return self.folder / "project"

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    def as_saved(self) -> Self:
        """With the run as far as the results file has it."""
        return replace(self, run=self.results.read().get(self.run.name, self.run))

    def to_json(self) -> str:
        paths = [str(self.work), str(self.results_path)]
        return json.dumps([self.run.to_json(), asdict(self.options), *paths])

    @classmethod
    def from_json(cls, text: str) -> Self:
        run, options, *paths = json.loads(text)
        return cls(Run.from_json(run), Options(**options), *map(Path, paths))
