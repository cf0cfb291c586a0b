"""`cilner bench labelstudio`: the backend under a bulk request, and a large pull."""

import itertools
import json
import random
import subprocess
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from cilner import CilnerError, Document, Project
from cilner.background import cilner_command
from cilner.bench import peak_megabytes
from cilner.cli import say, show_json, show_table
from cilner.demo import FIRST, SECOND, TEST
from cilner_labelstudio.labeling import BLANK_CONFIG, add_labels
from cilner_labelstudio.tokens import backend_auth

Figures = dict[str, float | None]

PREDICT_LIMIT_SECONDS = 100
TASKS_AN_IMPORT = 1000


def run(project: Path | None, url: str | None, tasks: int | None, as_json: bool) -> None:
    figures: Figures = {}
    if project:
        figures |= time_backend(Project(project), tasks or 2000)
    if url:
        figures |= time_pulls(url, tasks or 10_000)
    figures = {name: value and round(value, 3) for name, value in figures.items()}
    if as_json:
        show_json(figures)
    else:
        rows = ((name.replace("_", " "), value) for name, value in figures.items())
        show_table(("measure", "value"), rows, numbers=(1,))


def time_backend(project: Project, count: int) -> Figures:
    """One bulk request, with health checks and single tasks sent all through it."""
    project.versions.resolve(None)
    tasks = [{"data": {"text": document.text}} for document in islice(_documents(), count)]
    with _backend(project) as client, ThreadPoolExecutor(3) as threads:

        def timed(path: str, body: Any = None) -> tuple[float, Any]:
            started = time.perf_counter()
            response = client.request("POST" if body else "GET", path, json=body)
            return time.perf_counter() - started, response.raise_for_status().json()

        def slowest(pause: float, path: str, body: Any = None) -> float:
            seconds = [timed(path, body)[0]]
            while not bulk.done():
                time.sleep(pause)
                seconds.append(timed(path, body)[0])
            return max(seconds)

        say(f"Predicting {count:,} tasks in one request.")
        bulk = threads.submit(timed, "/predict", {"tasks": tasks})
        health = threads.submit(slowest, 0.2, "/health")
        single = threads.submit(slowest, 5, "/predict", {"tasks": tasks[:1]})
        seconds, reply = bulk.result()
        return {
            "tasks_sent": count,
            "words_a_task": sum(len(task["data"]["text"].split()) for task in tasks) / count,
            "tasks_predicted": sum(map(bool, reply["results"])),
            "bulk_seconds": seconds,
            "share_of_the_time_limit": seconds / PREDICT_LIMIT_SECONDS,
            "slowest_health_check_seconds": health.result(),
            "slowest_single_task_seconds": single.result(),
        }


def time_pulls(url: str, count: int) -> Figures:
    """Fills a scratch project on the server with annotated tasks, and deletes it afterwards."""
    from cilner_labelstudio.connect import connect
    from cilner_labelstudio.pull import OVERLAP_SECONDS, pull
    from cilner_labelstudio.server import Server, clean_url

    config = add_labels(BLANK_CONFIG, [(label, "gray") for label in TEST.checked_for])
    tasks = map(_annotated_task, _documents())
    with Server.at(clean_url(url)) as server, TemporaryDirectory() as folder:
        remote = server.create_project(f"cilner benchmark {uuid.uuid4().hex[:8]}", config)

        def grow_and_pull(more: int) -> tuple[float, float, float | None]:
            for done in range(0, more, TASKS_AN_IMPORT):
                server.add_tasks(remote.id, list(islice(tasks, min(TASKS_AN_IMPORT, more - done))))
            time.sleep(OVERLAP_SECONDS)
            with Project.create(Path(folder, uuid.uuid4().hex)) as project:
                connect(project, server, remote)
                times = [time.perf_counter()]
                for _ in range(2):
                    pull(project, server, checked_for=TEST.checked_for)
                    times.append(time.perf_counter())
            return times[1] - times[0], times[2] - times[1], peak_megabytes()

        try:
            say(f"Importing {count:,} tasks into '{remote.title}', and pulling them.")
            *_, small_peak = grow_and_pull(count // 10)
            first, second, peak = grow_and_pull(count - count // 10)
        finally:
            server.delete_project(remote.id)
    return {
        "tasks_pulled": count,
        "first_pull_seconds": first,
        "second_pull_seconds": second,
        "second_over_first": second / first,
        "peak_megabytes_at_a_tenth": small_peak,
        "peak_megabytes": peak,
    }


def _documents() -> Iterator[Document]:
    """Endless distinct texts, each of two of the sample's short sentences and a number."""
    sentences = [document for batch in (FIRST, SECOND, TEST) for document in batch.read()]
    chooser = random.Random(0)
    for number in itertools.count(1):
        first, second = chooser.sample(sentences, 2)
        yield Document(f"{first.text} {second.text} ({number})", first.spans)


def _annotated_task(document: Document) -> dict[str, Any]:
    result = [
        {"from_name": "label", "to_name": "text", "type": "labels"}
        | {"value": {"start": span.start, "end": span.end, "labels": [span.label]}}
        for span in document.spans
    ]
    return {"data": {"text": document.text}, "annotations": [{"result": result}]}


@contextmanager
def _backend(project: Project) -> Iterator[httpx.Client]:
    options = ["--port=0", "--json", "--as-child", "--", str(project.path)]
    command = [*cilner_command(), "labelstudio", "serve", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            urls = (json.loads(line)["url"] for line in child.stdout or ())
            if not (url := next(filter(None, urls), None)):
                raise CilnerError("The backend did not start. Its message is above.")
            with httpx.Client(base_url=url, auth=backend_auth(), timeout=None) as client:
                yield client
        finally:
            child.terminate()
