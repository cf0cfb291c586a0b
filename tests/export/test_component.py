"""The pipe with a real model: finding it, running it, saving it and scoring it."""

import pickle
import shutil
from types import SimpleNamespace

import pytest
import spacy
from spacy import displacy
from spacy.cli.evaluate import evaluate
from spacy.tokens import DocBin
from spacy.util import get_lang_class

import corpus
from cilner import CilnerError

TEXTS = [document.text for document in corpus.sentences(corpus.MEDICINE, 12, [], seed=3)]


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("cilner", config=config)
    return nlp


def found(nlp, texts=TEXTS, **options):
    return [
        [(e.start_char, e.end_char, e.label_, round(e._.cilner_score, 2)) for e in doc.ents]
        for doc in nlp.pipe(texts, **options)
    ]


def keys(entities):
    return [[entity[:3] for entity in document] for document in entities]


def test_a_project_and_its_export_find_what_predict_finds(updated, nlp, exported):
    expected = [[span.key for span in spans] for spans in updated.predict(TEXTS)]
    assert any(expected)
    for each in (nlp, pipeline(model=str(updated.path)), pipeline(model=str(exported))):
        assert keys(found(each)) == expected
        assert set(each.get_pipe("cilner").labels) == {"PER", "LOC", "DRUG"}


def test_batches_and_single_calls_agree_on_odd_documents(nlp):
    texts = ["", " \n", *TEXTS, "It rained today. " * 300 + TEXTS[0]]
    singly = [[(e.start_char, e.end_char, e.label_) for e in nlp(text).ents] for text in texts]
    assert keys(found(nlp, iter(texts), batch_size=4)) == singly
    assert singly[:2] == [[], []] and not nlp("").spans["cilner"]


def test_version_picks_from_a_project_and_must_match_an_export(updated, exported):
    first = pipeline(model=str(updated.path), version=1)
    assert set(first.get_pipe("cilner").labels) == {"PER", "LOC"}
    assert found(pipeline(model=str(exported), version="v2"))
    with pytest.raises(CilnerError, match="an export of version 2, not 1"):
        pipeline(model=str(exported), version=1)("Anna")


def test_a_relative_path_means_what_it_did_when_the_pipe_was_added(exported, monkeypatch, tmp_path):
    monkeypatch.chdir(exported.parent)
    nlp = pipeline(model=exported.name)
    monkeypatch.chdir(tmp_path)
    assert any(found(nlp))


@pytest.mark.parametrize(("name", "cause"), [("gone", "no such folder"), ("", "neither a project")])
def test_a_wrong_path_is_explained_on_first_use(tmp_path, name, cause):
    with pytest.raises(CilnerError, match=cause):
        found(pipeline(model=str(tmp_path / name)))


def test_a_bare_pipe_takes_the_variable_then_the_last_export(
    trained, updated, tmp_path, monkeypatch, caplog
):
    with pytest.raises(CilnerError, match=r"config=\{\"model\": PATH\}"):
        pipeline()("Anna")
    updated.export(tmp_path / "old", version=1)
    newest = updated.export(tmp_path / "new")
    assert any(found(pipeline()))
    assert caplog.messages == [
        f"cilner: using version 2 from {newest}, the model last exported on this machine."
    ]

    other = trained.export(tmp_path / "other")
    with pytest.raises(CilnerError, match="several projects") as refusal:
        pipeline()("Anna")
    assert str(newest) in str(refusal.value) and str(other) in str(refusal.value)
    shutil.rmtree(other)
    assert "DRUG" in pipeline().get_pipe("cilner").labels

    monkeypatch.setenv("CILNER_MODEL", str(trained.path))
    caplog.clear()
    assert pipeline().get_pipe("cilner").tagger.version == 1
    assert spacy.load(newest).get_pipe("cilner").tagger.version == 2
    assert caplog.messages == [
        f"cilner: using version 1 from {trained.path}, which CILNER_MODEL names."
    ]


def test_disk_bytes_and_pickle_outlive_the_project(updated, tmp_path):
    nlp = pipeline(model=str(updated.path))
    nlp.to_disk(tmp_path / "saved")
    expected, config, data, pickled = found(nlp), nlp.config, nlp.to_bytes(), pickle.dumps(nlp)
    updated.close()
    shutil.rmtree(updated.path)

    from_disk = spacy.load(tmp_path / "saved")
    shutil.rmtree(tmp_path / "saved")
    from_disk.initialize()
    from_disk.to_disk(tmp_path / "again")
    from_bytes = get_lang_class("en").from_config(config).from_bytes(data)
    for copy in (from_disk, spacy.load(tmp_path / "again"), from_bytes, pickle.loads(pickled)):
        assert found(copy) == expected


def test_saving_over_another_model_leaves_none_of_it(updated, tmp_path):
    for version, folder in [(1, "twice"), (2, "twice"), (2, "once")]:
        pipeline(model=str(updated.path), version=version).to_disk(tmp_path / folder)
    twice, once = ({p.name for p in (tmp_path / f).rglob("*")} for f in ("twice", "once"))
    assert twice == once


def test_a_loaded_pipeline_is_not_changed_by_an_export_over_its_folder(updated, tmp_path):
    running = spacy.load(updated.export(tmp_path / "out", version=1))
    before = found(running)
    assert found(spacy.load(updated.export(tmp_path / "out", version=2))) != before
    assert found(running) == before


def test_initialize_reads_the_model_that_its_settings_name(exported):
    nlp = pipeline()
    nlp.config["initialize"]["components"]["cilner"] = {"model": str(exported)}
    nlp.initialize()
    assert any(found(nlp))


@pytest.mark.parametrize("victim", ["manifest.json", "parts/*head*", "parts/*frozen*"])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("{")])
def test_a_damaged_export_is_named(exported, tmp_path, victim, damage):
    copy = shutil.copytree(exported, tmp_path / "copy")
    path = next((copy / "cilner").glob(victim))
    damage(path)
    for load in (spacy.load, lambda folder: pipeline(model=str(folder))("Anna")):
        with pytest.raises(CilnerError, match=f"{path.name}.* is damaged"):
            load(copy)


def test_damaged_bytes_are_refused(nlp):
    pipe = nlp.get_pipe("cilner")
    data = pipe.to_bytes()
    for bad in (b"", data[:-9], data[:-1] + bytes([data[-1] ^ 1])):
        with pytest.raises(CilnerError, match="is damaged"):
            pipe.from_bytes(bad)


def test_spacy_evaluate_scores_it_as_it_would_ner(nlp, exported, tmp_path):
    DocBin(docs=nlp.pipe(TEXTS)).to_disk(tmp_path / "gold.spacy")
    scores = evaluate(str(exported), tmp_path / "gold.spacy")
    assert scores["ents_f"] == 1 and "DRUG" in scores["ents_per_type"]
    assert nlp.config["training"]["score_weights"]["ents_f"] == 1
    assert not nlp.analyze_pipes()["problems"]["cilner"]


def test_displacy_uses_the_projects_colours_and_lightens_dark_ones(updated):
    updated.types.edit("DRUG", colour="#ffcc11")
    updated.types.edit("LOC", colour="#000080")
    nlp = pipeline(model=str(updated.path))
    html = displacy.render([doc for doc in nlp.pipe(TEXTS) if doc.ents], style="ent").lower()
    assert "background: #ffcc11" in html and "background: #7f7fbf" in html


def test_it_runs_where_spacy_was_told_to(monkeypatch):
    assert pipeline().get_pipe("cilner").device == "cpu"
    gpu = SimpleNamespace(name="cupy")
    monkeypatch.setattr("cilner.export.component.get_current_ops", lambda: gpu)
    assert pipeline().get_pipe("cilner").device == "auto"
    assert pipeline(device="cpu").get_pipe("cilner").device == "cpu"
