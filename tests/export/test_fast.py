"""`export --fast`."""

import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path
from pkgutil import resolve_name

import pytest
import spacy
import torch

from cilner import Cancelled, CilnerError, Document, Project
from cilner.drift.scoring import count_agreement
from cilner.fast.build import build_fast
from cilner.model.bundle import LabelSpec, Manifest
from cilner.model.span.numpy_head import Spans
from cilner.model.tagger import FAMILIES, Tagger
from cilner.progress import ignore_progress
from corpus import FINANCE, MEDICINE, TRAVEL, sentences

UNMARKED = [Document(d.text) for d in sentences(TRAVEL + MEDICINE + FINANCE, 450, [], seed=2)]
TEXTS = [document.text for document in sentences(TRAVEL + MEDICINE + FINANCE, 60, [], seed=9)]


@pytest.fixture(scope="module")
def both(hub_tagger, tiny_encoder, tmp_path_factory):
    """A project whose version 1 is an adopted tagger, and whose version 2 adds BANK."""
    folder = tmp_path_factory.mktemp("both") / "both"
    with Project.create(folder, adopt=hub_tagger, encoder=str(tiny_encoder)) as project:
        project.import_documents("finance", sentences(FINANCE, 30, ["BANK"]))
        project.update(accept=True)
        project.import_documents("unmarked", UNMARKED)
        yield project


@pytest.fixture(scope="module")
def fast(both, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fast")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CILNER_HOME", str(folder / "user"))
        return both.export(folder / "pipeline", fast=True, wheel=True, agreement=90)


def measured(export):
    return json.loads((export / "meta.json").read_bytes())["cilner_fast"]


def agreement(project, export, version=None):
    found = spacy.load(export).get_pipe("cilner").tagger.predict(TEXTS)
    counts = count_agreement(project.predict(TEXTS, version=version), found)
    assert counts.marks > 30
    return 100 * counts.f1


def test_both_models_of_a_version_are_distilled_and_agree_with_it(both, fast):
    report = measured(fast)
    assert [form.split()[0] for form in report["forms"].values()] == ["distilled"] * 2
    assert min(report["agreement"], agreement(both, fast)) >= 90
    assert f"F1 {report['agreement']:.1f}" in (fast / "README.md").read_text("utf-8")


def test_a_text_gets_the_same_answer_in_any_company(fast, monkeypatch):
    tagger = pickle.loads(pickle.dumps(spacy.load(fast).get_pipe("cilner"))).tagger
    texts = [*TEXTS, "", " ", ".", "Oslo", "It rained in Oslo. " * 150]
    alone = [spans for text in texts for spans in tagger.predict([text])]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert count_agreement(alone, tagger.predict(texts)).f1 == 1
    assert len(alone[-1]) >= 150


def test_it_runs_where_torch_is_absent(fast, tmp_path):
    expected = [[[e.text, e.label_] for e in doc.ents] for doc in spacy.load(fast).pipe(TEXTS)]
    with zipfile.ZipFile(next(fast.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    process = subprocess.run(
        [sys.executable, Path(__file__).with_name("without_torch.py"), "en_cilner_both", fast],
        input=json.dumps(TEXTS),
        env=os.environ | {"PYTHONPATH": str(tmp_path), "OMP_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert process.returncode == 0, process.stderr
    assert {label for found in expected for _, label in found} == {"PER", "LOC", "BANK"}
    for way, found in json.loads(process.stdout).items():
        assert found == expected, way


def test_with_little_text_it_says_so_and_keeps_to_the_source(cli, hub_tagger, tmp_path):
    with Project.create(tmp_path / "project", adopt=hub_tagger) as project:
        refusal = cli("export", project, tmp_path / "out", "--fast", fails=True)
        assert "cilner import" in refusal.stderr
        project.import_documents("unmarked", UNMARKED[:20])
        result = cli("export", project, tmp_path / "out", "--fast")
        assert "words a second" in result.stdout and "F1 100.0" in result.stdout
        assert "import more text" in result.stderr
        assert agreement(project, tmp_path / "out") == 100


def test_a_model_that_disagrees_is_not_written(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(Spans, "find", lambda head, outputs, window: [])
    monkeypatch.setattr("cilner.export.fast.CHARACTERS_TO_LEARN", 0)
    monkeypatch.setattr("cilner.export.fast.CHARACTERS_TO_CHECK", 500)
    with pytest.raises(CilnerError, match=r"F1 0\.0, under the 96"):
        trained.export(tmp_path / "out", fast=True)
    assert not (tmp_path / "out").exists()


def test_a_cancelled_export_leaves_nothing(both, tmp_path):
    def cancel(progress):
        if progress.stage == "Reading the project's text" and progress.done:
            raise Cancelled

    with pytest.raises(Cancelled):
        both.export(tmp_path / "out", fast=True, on_progress=cancel)
    assert not any(tmp_path.iterdir())


def test_an_adopted_spacy_pipeline_stays_as_it_is(spacy_pipeline, tmp_path):
    with Project.create(tmp_path / "project", adopt=spacy_pipeline) as project:
        project.import_documents("unmarked", UNMARKED[:30])
        report = measured(project.export(tmp_path / "out", fast=True))
    assert "unchanged" in report["forms"]["The adopted model"]
    assert report["entities"] and report["agreement"] == 100


def test_mistakes_are_explained(cli, both, fast, tmp_path):
    out = tmp_path / "out"
    assert "Add --fast" in cli("export", both, out, "--agreement", 90, fails=True).stderr
    assert "0 to 100" in cli("export", both, out, "--fast", "--agreement", 101, fails=True).stderr
    assert "without --fast" in cli("init", out, "--from", fast, fails=True).stderr


@pytest.mark.parametrize("family", sorted(FAMILIES.keys() - {"fast", "small"}))
@torch.no_grad()
def test_every_family_gives_its_own_scores(family, tiny_encoder):
    torch.manual_seed(0)
    model = resolve_name(FAMILIES[family]).from_pretrained(str(tiny_encoder))
    if family == "spans":
        model.add_rows(3)
        model.profiles.counts[:2] = 1
        model.profiles.weights.normal_(std=0.2)
        model.profiles.implies[0, 1] = 1
    else:
        model.head.open_rows(2, [])
        model.head.open_rows(3, [0, 1])
    for weight in filter(torch.is_floating_point, model.head.state_dict().values()):
        weight.normal_(std=0.2)
    rows = tuple(LabelSpec(index, label, 0.2) for index, label in enumerate("ABC"))
    source = Tagger(Manifest(family, 1, "tiny", "en", rows), model)
    bundle, _ = build_fast(source.to_bundle(), TEXTS[:3], TEXTS[3:5], 100, ignore_progress)
    expected, found = (
        {
            (n, span.key): span.score
            for n, spans in enumerate(t.candidates(TEXTS[:9]))
            for span in spans
        }
        for t in (source, Tagger.from_bundle(bundle))
    )
    shared = expected.keys() & found.keys()
    assert len(shared) > 0.98 * max(len(expected), len(found), 1)
    assert max(abs(expected[key] - found[key]) for key in shared) < 0.005
