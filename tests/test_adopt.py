"""Starting from a Hugging Face tagger, a spaCy pipeline or an export."""

import json
import shutil
import subprocess
import sys

import pytest
import spacy
import transformers

from cilner import Document, Project
from corpus import FINANCE, MEDICINE, TRAVEL, entities, sentences, unmarked

TEXTS = [document.text for document in sentences(MEDICINE + TRAVEL, 30, [], seed=4)]


def adopted(cli, tmp_path, model, encoder):
    """A project from a copy of the model, which is then gone."""
    shutil.copytree(model, tmp_path / "model")
    cli("init", tmp_path / "adopted", "--from", tmp_path / "model", "--encoder", encoder)
    shutil.rmtree(tmp_path / "model")
    return Project(tmp_path / "adopted")


def keys(project, texts):
    return [[span.key for span in spans] for spans in project.predict(texts)]


def test_a_tagger_answers_as_before_and_then_learns_a_type(cli, tmp_path, hub_tagger, tiny_encoder):
    project = adopted(cli, tmp_path, hub_tagger, tiny_encoder)
    pipeline = transformers.pipeline("ner", str(hub_tagger), aggregation_strategy="first")
    theirs = [
        [(e["start"], e["end"], e["entity_group"]) for e in found] for found in pipeline(TEXTS)
    ]
    assert any(theirs)
    assert keys(project, TEXTS) == theirs
    long = entities(project, "It rained in Oslo. " * 300)
    assert (long, keys(project, ["", " "])) == ([("Oslo", "LOC")] * 300, [[], []])

    project.import_documents("finance", sentences(FINANCE, 30, ["BANK"]))
    result = project.update(accept=True)
    assert keys(project, TEXTS) == theirs
    assert entities(project, "Bo met Bank of Oslo in Lima.") == [
        ("Bo", "PER"),
        ("Bank of Oslo", "BANK"),
        ("Lima", "LOC"),
    ]
    assert (result.drift.parent, result.drift.types["PER"].agreement) == (1, 1)
    assert result.drift.types["LOC"].outcomes["taken_over"] > 0


def test_an_adopted_type_is_audited_and_never_asked_for_marks(
    cli, tmp_path, hub_tagger, tiny_encoder
):
    project = adopted(cli, tmp_path, hub_tagger, tiny_encoder)
    marked = {d.text: d for d in sentences(TRAVEL, 80, ["LOC"], seed=3)}
    project.import_documents("corpus", map(Document, marked), checked_for=[])
    assert not project.check().of("thin")
    assert project.audit.estimate().advice["LOC"].step == "audit"
    for passage in project.audit.draw(["LOC"], 50, seed=0):
        truth = marked[project.documents[passage.document_id].text]
        project.editor.record(passage.document_id, marks=truth.spans, checks=truth.checks)
    report = project.audit.estimate()
    assert report.types["LOC"].f1 > 0.9 and report.advice["LOC"].step == "ship"


@pytest.mark.parametrize("method", ["learning-o", "skd"])
def test_a_papers_method_starts_beside_a_tagger(cli, tmp_path, hub_tagger, tiny_encoder, method):
    project = adopted(cli, tmp_path, hub_tagger, tiny_encoder)
    project.import_documents("medicine", sentences(MEDICINE, 30, ["DRUG"]))
    project.update(method=method, settings={"effort": 0.6}, accept=True)
    found = entities(project, "Femi took warfarin in Lagos.")
    assert found == [("Femi", "PER"), ("warfarin", "DRUG"), ("Lagos", "LOC")]


def test_redefining_hands_a_type_over_from_the_adopted_model(
    cli, tmp_path, hub_tagger, tiny_encoder
):
    project = adopted(cli, tmp_path, hub_tagger, tiny_encoder)
    project.types.rename("PER", "PERSON")
    cli("types", project.path, "redefine", "LOC")
    project.import_documents("places", unmarked("Oslo", sentences(TRAVEL, 40, ["LOC"])))
    project.update(accept=True)
    assert [row.name for row in project.bundle().manifest.rows if row.adopted] == ["PERSON"]
    assert entities(project, "Bo lives in Oslo.") == [("Bo", "PERSON")]
    assert entities(project, "Bo lives in Lima.") == [("Bo", "PERSON"), ("Lima", "LOC")]


def test_a_spacy_pipeline_keeps_its_pipes_and_its_rules_win(
    cli, tmp_path, spacy_pipeline, tiny_encoder
):
    project = adopted(cli, tmp_path, spacy_pipeline, tiny_encoder)
    docs = spacy.load(spacy_pipeline).pipe(TEXTS)
    assert keys(project, TEXTS) == [
        [(e.start_char, e.end_char, e.label_) for e in d.ents] for d in docs
    ]

    project.import_documents("medicine", sentences(MEDICINE, 40, ["DRUG"]))
    project.update(accept=True)
    assert entities(project, "Take warfarin daily.") == [("warfarin", "BRAND")]
    nlp = spacy.load(project.export(tmp_path / "export"))
    assert nlp.pipe_names == ["sentencizer", "entity_ruler", "cilner"]
    found = [(e.text, e.label_, e.ent_id_) for e in nlp("Anna took aspirin in Paris.").ents]
    assert found == [("Anna", "PER", ""), ("aspirin", "DRUG", ""), ("Paris", "LOC", "")]
    assert nlp("Take warfarin daily.").ents[0].ent_id_ == "w"


def test_an_export_starts_a_project_that_can_go_on_learning(cli, tmp_path, trained):
    cli("init", tmp_path / "heir", "--from", trained.export(tmp_path / "export"))
    heir = Project(tmp_path / "heir")
    assert list(heir.predict(TEXTS)) == list(trained.predict(TEXTS))
    heir.import_documents("medicine", sentences(MEDICINE, 40, ["DRUG"]))
    heir.update(accept=True)
    assert [label for _, label in entities(heir, "Anna took aspirin in Paris.")] == [
        "PER",
        "DRUG",
        "LOC",
    ]


def test_what_cannot_be_adopted_is_explained_and_makes_no_project(
    cli, tmp_path, trained, tiny_encoder, hub_tagger, spacy_pipeline
):
    own_code = shutil.copytree(hub_tagger, tmp_path / "own-code")
    config = json.loads((own_code / "config.json").read_text())
    config |= {"model_type": "novel", "auto_map": {"AutoConfig": "novel.Config"}}
    (own_code / "config.json").write_text(json.dumps(config))
    own_pipe = shutil.copytree(spacy_pipeline, tmp_path / "own-pipe") / "config.cfg"
    own_pipe.write_text(own_pipe.read_text().replace('factory = "sentencizer"', 'factory = "mine"'))
    spacy.blank("en").to_disk(tmp_path / "blank")
    next(trained.export(tmp_path / "damaged").rglob("*head*")).write_bytes(b"x")

    for model, cause in [
        (tiny_encoder, "no tagger"),
        (tmp_path / "blank", "no tagger"),
        (own_code, "code of its own"),
        (own_pipe.parent, "code of its own"),
        (tmp_path / "damaged", "damaged"),
    ]:
        assert cause in cli("init", tmp_path / "new", "--from", model, fails=True).stderr
        assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("shared", [True, False])
def test_a_bert_answers_without_importing_transformers(shared, hub_tagger, tiny_encoder, tmp_path):
    encoder = str(hub_tagger if shared else tiny_encoder)
    with Project.create(tmp_path / "project", adopt=hub_tagger, encoder=encoder) as project:
        project.import_documents("medicine", sentences(MEDICINE, 30, ["DRUG"]))
        project.update(accept=True)
        folder = project.export(tmp_path / "out")
    code = (
        "import sys; sys.modules['transformers'] = None; import spacy; "
        "print(spacy.load(sys.argv[1])('Anna took aspirin in Paris.').ents)"
    )
    process = subprocess.run([sys.executable, "-c", code, folder], capture_output=True, text=True)
    assert process.stdout == "(Anna, aspirin, Paris)\n", process.stderr
