"""The flags of the commands, and the benchmark."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import httpx

from cilner_labelstudio import bench
from cilner_labelstudio.console import serving
from labelstudio.payloads import eventually, mark, predict_request


def test_connect_lists_the_projects_and_links_none(cli, project, studio):
    flags = "--url", studio.url, "--token-stdin", "--list", "--timeout", 5, "--json"
    listed = cli("labelstudio", "connect", project, *flags, stdin=studio.legacy_token)
    assert [each["id"] for each in json.loads(listed.stdout)["projects"]] == [1]
    assert "connect" in cli("labelstudio", "pull", project, fails=True).stderr


def test_pull_trains_no_first_version_when_told_not_to(project, studio, connect, pull):
    text = "Anna lives in Oslo."
    studio.annotate(studio.add_task(text), mark(text, "Anna", "PER"))
    connect(project)
    report = pull(project, "--checked-for", "PER,LOC", "--no-train")
    assert (report["trained"], report["can_train_first"]) == (None, True)
    assert list(project.versions) == []


def test_serve_registers_itself_and_takes_its_limits(cli, trained, studio, connect, monkeypatch):
    connect(trained)
    given, service = [], serving.Service
    monkeypatch.setattr(serving, "Service", lambda *own: given.append(own[1]) or service(*own))
    handlers = {}
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)

    def send_too_much():
        try:
            url = eventually(lambda: studio.backends)[0]["url"]
            body = predict_request(["a" * 60_000] * 20, studio.config)
            return httpx.post(f"{url}/predict", json=body, timeout=60).status_code
        finally:
            handlers[signal.SIGTERM]()

    flags = ["--port", 0, "--register", "--max-megabytes", 1, "--time-limit", 7, "--debounce", 3]
    flags += ["--auto-accept", "--drift-limit", 2, "--min-f1", 90]
    with ThreadPoolExecutor() as threads:
        status = threads.submit(send_too_much)
        cli("labelstudio", "serve", trained, *flags)
    assert status.result() == 413
    (settings,) = given
    assert (settings.limits.seconds, settings.quiet_seconds) == (7, 3)
    assert (settings.gate.is_on, settings.gate.drift_limit) == (True, 0.02)
    assert settings.gate.least_f1 == 0.9


def test_the_benchmark_times_a_bulk_request(cli, trained, serve, monkeypatch):
    # A backend in its own process would spend ten seconds on imports.
    monkeypatch.setattr(bench, "_backend", lambda project: nullcontext(serve(project)))
    figures = json.loads(cli("bench", "labelstudio", trained, "--tasks", 8, "--json").stdout)
    assert figures["tasks_sent"] == figures["tasks_predicted"] == 8
    assert "--url" in cli("bench", "labelstudio", fails=True).stderr
