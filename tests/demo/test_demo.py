import shutil
from pathlib import Path

import pytest
import spacy
from typer.testing import CliRunner

from cilner import Cancelled, CilnerError, Project
from cilner.cli import build_app
from cilner.demo import create_sample, run_demo, sample_folder
from cilner.demo.sample import FIRST, SECOND, TEST, UNMARKED

ALL_TYPES = ("PER", "LOC", "ORG", "DRUG", "DOSE")


def cancel(progress):
    raise Cancelled


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, tiny_encoder):
    """A demo that is cancelled in its second step, and what the command says when run again."""
    folder, steps = tmp_path_factory.mktemp("demo"), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CILNER_HOME", str(tmp_path_factory.mktemp("demo-user")))
        with pytest.raises(Cancelled):
            run_demo(
                folder,
                encoder=str(tiny_encoder),
                on_step=steps.append,
                on_progress=lambda progress: len(steps) == 2 and cancel(progress),
            )
        arguments = ["demo", str(folder), "--no-window"]
        return folder, CliRunner().invoke(build_app(), arguments, catch_exceptions=False)


@pytest.fixture
def finished(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "finished")


def test_the_sample_is_cleanly_marked_and_its_test_text_is_its_own():
    texts = []
    for batch in (FIRST, SECOND, TEST, UNMARKED):
        documents = batch.read()
        assert {span.label for d in documents for span in d.spans} == set(batch.checked_for)
        marked = [d.text[span.start : span.end] for d in documents for span in d.spans]
        assert all(words == words.strip() for words in marked)
        texts += [document.text for document in documents]
    assert len(set(texts)) == len(texts)
    assert not set("[]") & set("".join(texts))


def test_an_interrupted_demo_goes_on_to_the_report_and_the_export(first_run):
    folder, result = first_run
    assert result.exit_code == 0, result.output
    assert "model-labelled" in result.stderr
    assert "Step 1" not in result.stderr and "Step 2" in result.stderr
    assert "Version 2 against version 1" in result.stdout and "spacy.load(" in result.stdout
    with Project(folder) as project:
        assert [v.types for v in project.versions] == [ALL_TYPES[:3], ALL_TYPES]
        assert project.versions.accepted.number == 2 and not project.pending()
        report = project.drift()
        assert {drift.measure for drift in report.types.values()} == {"f1"}
        assert all(new.score for new in report.new_types.values())
        assert sum(not d.checked_for for d in project.dump()) == len(UNMARKED.read())
    assert spacy.load(folder / "spacy-pipeline").get_pipe("cilner").labels == ALL_TYPES


def test_a_finished_sample_keeps_what_its_user_did(finished):
    with Project(finished) as project:
        project.rollback()
        revision = project.revision
        run_demo(finished)
        assert [v.status for v in project.versions] == ["accepted", "earlier"]
        assert project.revision == revision
    with pytest.raises(CilnerError, match="was started with the encoder"):
        run_demo(finished, encoder=str(shutil.copytree(project.encoder, finished.parent / "other")))


def test_a_users_project_or_folder_is_left_alone(cli, project, tmp_path):
    assert "a project of yours" in cli("demo", project, fails=True).stderr
    assert not list(project.types)
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "notes.txt"):
        assert "is in use" in cli("demo", path, fails=True).stderr
    assert not (tmp_path / "project.db").exists()


def test_a_demo_that_cannot_load_its_encoder_can_be_run_again(cli, tiny_encoder, tmp_path):
    broken = shutil.copytree(tiny_encoder, tmp_path / "broken")
    (broken / "model.safetensors").unlink()
    folder = sample_folder()
    assert "cannot be loaded" in cli("demo", "--encoder", broken, fails=True).stderr
    assert sample_folder() == folder
    with create_sample(folder, str(tiny_encoder)) as project:
        assert Path(project.encoder) == tiny_encoder
        assert set(project.pending()) == set(FIRST.checked_for)
        project.types.add("SYMPTOM")
    assert sample_folder().name == "sample-2"


@pytest.mark.parametrize(
    ("display", "options", "opens"),
    [("good", [], True), ("good", ["--no-window"], False), (None, [], False), ("bad", [], False)],
)
def test_it_ends_in_the_window_or_else_the_report(finished, monkeypatch, display, options, opens):
    pytest.importorskip("PySide6")
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    monkeypatch.setenv("QT_QPA_PLATFORM", "" if display else "offscreen")
    app, opened = build_app(), []

    @app.command("app")
    def window(project: str):
        if display == "bad":
            raise CilnerError("Qt lacks a library.")
        opened.append(project)

    result = CliRunner().invoke(app, ["demo", str(finished), *options], catch_exceptions=False)
    assert result.exit_code == 0 and opened == [str(finished)] * opens
    assert ("Version 2 against version 1" in result.stdout) != opens
