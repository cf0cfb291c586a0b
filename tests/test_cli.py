import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cilner import Project
from cilner.background import cilner_command
from corpus import TRAVEL, sentences


def run_apart(*arguments, **environment):
    command = [*cilner_command(), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


@pytest.mark.parametrize(
    ("script", "shows", "also_unloaded"),
    [
        (
            "cilner.Project; sys.argv[1:] = ['--help']; find('console_scripts', 'cilner')()",
            "labelstudio",
            ["spacy", "thinc", "fastapi", "matplotlib", "sklearn"],
        ),
        (
            # thinc imports torch wherever it is installed, so spaCy itself is loaded without it.
            "sys.modules['torch'] = None; import spacy; del sys.modules['torch']; "
            "find('spacy_factories', 'cilner'); print(spacy.blank('en').has_factory('cilner'))",
            "True",
            ["cilner.project"],
        ),
    ],
    ids=["help", "spacy"],
)
def test_the_entry_points_load_neither_torch_nor_qt(script, shows, also_unloaded):
    heavy = ["torch", "transformers", "PySide6", *also_unloaded]
    program = f"""
import sys, cilner
from importlib.metadata import entry_points
def find(group, name):
    return entry_points(group=group)[name].load()
try:
    {script}
finally:
    print("loaded:", [name for name in {heavy} if name in sys.modules])
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert shows in result.stdout and result.stdout.endswith("loaded: []\n")


def test_predict_gives_a_line_for_each_document_in_order(cli, updated, tmp_path):
    lines = [
        {"text": "It rained in Oslo.", "id": "a", "meta": {"n": 1}},
        {"text": ""},
        {"text": "It rained in Oslo.", "spans": [{"start": 0, "end": 99, "label": "X"}]},
    ]
    typed = "".join(json.dumps(line) + "\n" for line in lines)
    (tmp_path / "in.jsonl").write_text(typed)
    output = cli("predict", updated, tmp_path / "in.jsonl").stdout
    assert cli("predict", updated, stdin=typed).stdout == output
    first, empty, repeat = map(json.loads, output.splitlines())
    assert 0 < first["spans"][0]["score"] <= 1
    oslo = {"start": 13, "end": 17, "label": "LOC", "score": first["spans"][0]["score"]}
    assert first == {**lines[0], "spans": [oslo]}
    assert (empty, repeat["spans"]) == ({"text": "", "spans": []}, [oslo])


def test_an_earlier_version_can_be_asked_for(cli, updated):
    assert "DRUG" in cli("predict", updated, stdin="Take aspirin daily.").stdout
    assert (
        "DRUG" not in cli("predict", updated, "--version", "v1", stdin="Take aspirin daily.").stdout
    )
    assert "Use one of: 1, 2" in cli("predict", updated, "--version", "9", fails=True).stderr


@pytest.mark.parametrize("command", ["predict", "evaluate", "drift", "accept", "rollback"])
def test_a_project_with_no_version_says_what_to_do(cli, project, command):
    assert "cilner update" in cli(command, project, fails=True).stderr


def test_a_folder_that_is_no_project_is_named_and_left_alone(cli, tmp_path):
    assert "cilner init" in cli("dump", tmp_path / "typo", fails=True).stderr
    assert not (tmp_path / "typo").exists()


def test_init_never_overwrites_a_project(cli, trained):
    assert "already" in cli("init", trained, fails=True).stderr
    assert len(Project(trained.path).documents) == 130


def test_another_language_gets_a_multilingual_encoder(cli, tmp_path):
    cli("init", tmp_path / "p", "--lang", "de-CH")
    assert Project(tmp_path / "p").lang == "de"
    assert "multilingual" in Project(tmp_path / "p").encoder


def test_a_damaged_version_is_named(cli, updated):
    part = next((updated.path / "versions" / "parts").glob("*frozen*"))
    part.write_bytes(part.read_bytes()[:-1] + b"x")
    message = cli("predict", updated, stdin="Bo", fails=True).stderr
    assert part.name in message
    assert "version 2" in message


@pytest.fixture
def empty_hub():
    class NotFound(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), NotFound) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_unknown_encoder_is_refused_before_anything_is_made(tmp_path, empty_hub):
    result = run_apart("init", tmp_path / "p", "--encoder", "nobody/nothing", HF_ENDPOINT=empty_hub)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Unknown encoder 'nobody/nothing'")
    assert not (tmp_path / "p").exists()


def test_with_no_network_the_first_download_is_explained(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    project = Project.create(tmp_path / "p", encoder="nobody/not-downloaded")
    project.import_documents("travel", sentences(TRAVEL, 5, ["PER"]))
    result = cli("update", project, fails=True)
    assert result.exit_code == 1
    assert "cannot be reached" in result.stderr
    assert not list(project.versions)
    assert project.pending()


def test_an_encoder_with_only_pickled_weights_is_refused(cli, tiny_encoder, tmp_path):
    folder = tmp_path / "pickled"
    folder.mkdir()
    (folder / "config.json").write_bytes((tiny_encoder / "config.json").read_bytes())
    (folder / "pytorch_model.bin").write_bytes(b"never read")
    project = Project.create(tmp_path / "p", encoder=str(folder))
    project.import_documents("travel", sentences(TRAVEL, 5, ["PER"]))
    assert "safetensors" in cli("update", project, fails=True).stderr
