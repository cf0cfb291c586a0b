"""Prediction on a real Ray, which these tests start on the loopback address."""

import json
import os
import signal
import socket
import subprocess
from importlib.util import find_spec

import pytest

from cilner.background import cilner_command
from cilner.cluster.connection import connected
from corpus import TRAVEL, sentences

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="the ray extra is not installed")


def workers():
    from ray._private.state import actors

    return [actor for actor in actors().values() if "Map(Worker)" in actor["ActorClassName"]]


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="there is no SIGKILL")
def test_two_workers_give_what_one_process_does_though_one_is_killed(cli, trained, tmp_path):
    file = tmp_path / "in.jsonl"
    with file.open("w") as lines:
        for n, document in enumerate(sentences(TRAVEL, 200, []) * 30):
            odd = {"id": [n, str(n), None][n % 3], "meta": {f"k{n % 5}": [1.0, 2**70, {}]}}
            print(json.dumps({"text": document.text * (n % 50 > 0), **odd}), file=lines)
    expected = cli("predict", trained, file, "--device=cpu").stdout_bytes

    with connected("local", cores=2):
        import ray
        import psutil  # isort: skip - Ray brings its own

        started = psutil.Process().children(recursive=True)
        assert not [
            p for p in started if any(word.endswith("dashboard.py") for word in p.cmdline())
        ]
        address = ray.get_runtime_context().gcs_address
        assert address.startswith("127.0.0.1:")

        command = [
            *cilner_command(),
            "predict",
            trained.path,
            file,
            "--device=cpu",
            "--ray",
            address,
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as driver:
            first = driver.stdout.readline()
            assert len(workers()) == 2
            pid = next(worker["Pid"] for worker in workers() if worker["State"] == "ALIVE")
            assert pid in {p.pid for p in psutil.Process().children(recursive=True)}
            os.kill(pid, signal.SIGKILL)
            assert [first, *driver.stdout] == expected.splitlines(keepends=True)
        assert driver.returncode == 0
        assert sum(int(worker["NumRestarts"]) for worker in workers()) == 1


def test_a_cluster_that_is_not_there_is_named(cli, trained):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for flags, advice in [
            (["--ray", address], "cannot be joined"),
            (["--ray", f"ray://{address}"], "HOST:PORT"),
            (["--ray=local", "--device=mps"], "Use cuda or cpu"),
            (["--workers=2"], "Add --ray local"),
        ]:
            assert advice in cli("predict", trained, *flags, stdin="Bo", fails=True).stderr
