import json
from pathlib import Path

import pytest

from cilner import formats
from cilner.bench.compare import benchmark
from cilner.bench.compare.child import run_job
from cilner.bench.compare.job import Job
from corpus import MEDICINE, NAMES, sentences

TASKS = [["PER", "LOC"], ["DRUG"]]


@pytest.fixture
def folder(tmp_path):
    """A corpus of 40 sentences to learn from and 20 to score on, marked for three types."""
    (path := tmp_path / "clinic").mkdir()
    documents = sentences(MEDICINE, 60, list(NAMES))
    formats.write(documents[:40], path / "train.conll", "conll")
    formats.write(documents[40:], path / "test.conll", "conll")
    (path / "steps.json").write_text(json.dumps(TASKS))
    return path


@pytest.fixture
def started(monkeypatch):
    """Carries each run out in this process, which has torch loaded. Lists their rows."""
    rows = []

    class Ended:
        def __init__(self, command, stdout, **_):
            job = Job.from_json(Path(command[-1]).read_text("utf-8"))
            rows.append(job.run.row)
            try:
                run_job(job)
                self.returncode = 0
            except Exception as error:
                stdout.write(str(error).encode())
                self.returncode = 1

        def poll(self):
            return self.returncode

    monkeypatch.setattr(benchmark, "Popen", Ended)
    monkeypatch.setattr(benchmark, "POLL_SECONDS", 0)
    # A plot takes most of a second to draw. test_figures.py draws them.
    monkeypatch.setattr("cilner.bench.plot.write_plot", lambda *_: None)
    return rows
