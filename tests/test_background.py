"""Work in a child process."""

import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

import child_jobs
from cilner import Cancelled, CilnerError, InputError, Project, ProjectError
from cilner.background import Worker
from cilner.cli import run_command
from labelstudio.payloads import eventually

needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="Windows kills at once")


@pytest.fixture
def worker():
    made = Worker("The job")
    yield made
    made.close()


def test_a_worker_goes_on_after_a_cancel_an_error_a_fault_and_a_crash(worker):
    heard = []

    def hear_three(event):
        heard.append(event)
        if len(heard) == 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        worker.run(child_jobs.count_up, hear_three)
    assert heard == [0, 1, 2]
    with pytest.raises(InputError) as refusal:
        worker.run(child_jobs.refuse, print)
    assert refusal.value.message.parts == child_jobs.ADVICE.parts
    with pytest.raises(RuntimeError, match="TypeError"):
        worker.run(int, print)
    with pytest.raises(CilnerError, match="The job stopped: it ended with code 3"):
        worker.run(child_jobs.crash, print)
    assert worker.run(callable, print) is True


@needs_signals
def test_a_job_that_sends_nothing_is_stopped_cleanly(worker, tmp_path):
    job = partial(child_jobs.hang, tmp_path / "unwound")
    with pytest.raises(Cancelled):
        worker.run(job, lambda _: threading.Timer(0.05, worker.stop).start())
    assert (tmp_path / "unwound").exists()


@needs_signals
def test_a_child_does_not_outlive_a_killed_parent(tmp_path):
    script = f"""
import functools, os, pathlib, threading, child_jobs
from cilner.background import Worker
job = functools.partial(child_jobs.hang, pathlib.Path({str(tmp_path / "unwound")!r}))
Worker("The job").run(job, lambda _: threading.Timer(0.1, os._exit, [0]).start())
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)
    assert eventually((tmp_path / "unwound").exists)


def test_a_command_gives_its_result_and_its_error_as_values(worker, tmp_path):
    def run(*arguments):
        heard = []
        worker.run(partial(run_command, arguments, {}, ""), heard.append)
        return heard

    with pytest.raises(ProjectError, match="not a cilner project"):
        run("versions", str(tmp_path))
    Project.create(tmp_path / "new").close()
    assert run("versions", "--json", str(tmp_path / "new")) == [[]]
