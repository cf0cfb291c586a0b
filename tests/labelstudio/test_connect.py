import json
import subprocess
import sys
import time

import pytest

from cilner_labelstudio import commands
from cilner_labelstudio.labeling import parse_config
from labelstudio.fake_server import FakeServer
from labelstudio.payloads import config


def labels_in(xml):
    return [label.name for label in parse_config(xml).labels]


def test_connecting_adds_the_missing_types_once(project, studio, connect):
    studio.config = studio.config.replace('value="LOC"', 'value="Place" alias="LOC"')
    for name in ("per", "Place", "DRUG", "OLD"):
        project.types.add(name)
    project.types.retire("OLD")
    assert "Added to its labels: DRUG." in connect(project).stdout
    project.types.rename("DRUG", "MEDICINE")
    assert "Added" not in connect(project).stdout
    assert labels_in(studio.config) == ["PER", "LOC", "DRUG"]


def test_a_project_is_chosen_by_title_or_made(project, studio, cli, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_URL", f"{studio.url}/")
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.legacy_token)
    project.types.add("DRUG")

    def connect(*options, fails=False):
        return cli("labelstudio", "connect", project, *options, fails=fails)

    assert "1  Notes" in connect(fails=True).stderr
    assert "--use 1" in connect("--create", "Notes", fails=True).stderr
    connect("--use", "notes", "--keep-config")
    assert labels_in(studio.config) == ["PER", "LOC"]
    connect("--create", "Clinic")
    assert labels_in(studio.projects[2]["label_config"]) == ["DRUG"]
    status = json.loads(cli("labelstudio", "status", project, "--json").stdout)
    assert (status["link"]["title"], status["link"]["has_token"]) == ("Clinic", True)


@pytest.mark.parametrize("kind", ["legacy_token", "personal_token"])
def test_both_kinds_of_token_pull_until_revoked_and_neither_leaks(
    kind, project, studio, connect, cli, user_folders, caplog
):
    caplog.set_level("DEBUG")
    token = getattr(studio, kind)
    studio.add_task("Anna ran.")
    output = connect(project, token=token).output + cli("labelstudio", "pull", project).output
    assert len(project.documents) == 1
    assert (("POST", "/api/token/refresh") in studio.requests) == (kind == "personal_token")

    setattr(studio, kind, "another")
    refusal = cli("labelstudio", "pull", project, fails=True).output
    assert "refused the token: it is mistyped, expired or revoked" in refusal
    assert token not in output + refusal + caplog.text
    files = [path for folder in (project.path, user_folders) for path in folder.rglob("*")]
    assert not any(token.encode() in path.read_bytes() for path in files if path.is_file())


def test_a_refused_token_is_not_kept(project, connect, vault):
    connect(project, token="wrong", fails=True)
    assert "not a token" in connect(project, token="two words", fails=True).stderr
    assert not vault.secrets


def test_the_token_follows_no_redirect(project, studio, connect):
    with FakeServer(config("PER")) as other:
        studio.intercept = lambda method, path: (307, "", ("Location", other.url + path))
        for token in (studio.legacy_token, studio.personal_token):
            assert "redirects" in connect(project, token=token, fails=True).stderr
        assert not other.requests


def test_the_environments_token_goes_only_to_the_environments_server(
    project, studio, connect, cli, vault, monkeypatch
):
    connect(project)
    vault.secrets.clear()
    studio.requests.clear()
    with FakeServer(config("PER")) as other:
        monkeypatch.setenv("LABEL_STUDIO_URL", other.url)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", other.legacy_token)
        assert "no token for" in cli("labelstudio", "pull", project, fails=True).stderr
    assert not studio.requests


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ((401, {"detail": "legacy token authentication has been disabled"}), "personal access"),
        ((200, "<html>A login page</html>"), "does not answer as Label Studio does"),
        ((502, "<html>Bad gateway</html>"), "answered 502. Look at its log"),
        ((404, ""), "Check the address"),
    ],
)
def test_a_servers_refusal_is_explained(answer, advice, project, studio, connect):
    studio.intercept = lambda method, path: answer
    assert advice in connect(project, fails=True).stderr


def test_a_slow_server_and_a_config_without_text_labels_are_explained(
    project, studio, connect, cli
):
    studio.config = "<View></View>"
    assert "no text labels" in connect(project, fails=True).stderr
    studio.intercept = lambda method, path: time.sleep(0.5)
    assert "did not answer within 0.1 s" in connect(project, "--timeout", 0.1, fails=True).stderr
    assert "not connected" in cli("labelstudio", "pull", project, fails=True).stderr


def test_a_blocked_backend_is_explained_and_a_retry_repairs_it(
    project, studio, connect, serve, monkeypatch
):
    monkeypatch.setenv("CILNER_BACKEND_AUTH", "a:b")
    url = serve(project).url

    def save_without_a_webhook(method, path):
        if (method, path) == ("POST", "/api/ml"):
            studio.backends.append({"id": 1, "url": url, "title": "cilner"})
            return 403, {"detail": "URL resolves to a reserved network address"}
        return None

    studio.intercept = save_without_a_webhook
    advice = connect(project, "--backend", url, fails=True).stderr
    assert "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false" in advice
    connect(project, "--backend", url)
    assert [backend["basic_auth_user"] for backend in studio.backends] == ["a"]
    assert [hook["headers"] for hook in studio.webhooks] == [{"Authorization": "Basic YTpi"}]
    assert studio.projects[1]["model_version"] == "cilner"


def test_a_base_install_is_told_which_extra_to_add(project, cli, monkeypatch):
    monkeypatch.setattr(commands, "find_spec", lambda name: None)
    assert "[labelstudio]" in cli("labelstudio", "serve", project, fails=True).stderr


def test_declaring_the_commands_imports_nothing_heavy():
    code = "import sys, cilner_labelstudio.commands; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fastapi", "httpx", "keyring", "label_studio_sdk", "torch"} & set(modules)
