"""The papers' methods through the public surface, with the tiny encoder and little training."""

import shutil
from dataclasses import replace

import pytest
import spacy

from cilner import Document, Project, Span
from cilner.data import whole_text
from cilner.train.methods import METHODS
from cilner.train.settings import parse_settings
from cilner.train.task import Task
from cilner.train.trainer import load_model, train
from corpus import FINANCE, MEDICINE, TRAVEL, entities, sentences

ENOUGH, HURRIED = {"effort": 0.4}, {"effort": 0.01}
# The methods of one family can share a first version.
FIRST_METHOD = {
    "learning-o": "learning-o",
    "icarl": "learning-o",
    "extendner*": "learning-o",
    "scr": "scr",
    "skd": "skd",
    "spankl": "spankl",
    "addner": "addner",
    "lwf": "learn-review",
    "extendner": "learn-review",
    "cfner": "learn-review",
    "learn-review": "learn-review",
}
FAMILIES = ["learning-o", "skd", "addner", "extendner"]
UNSEEN = sentences(MEDICINE, 40, ["PER", "LOC", "DRUG"], seed=7)


@pytest.fixture(scope="module")
def first_versions(tmp_path_factory):
    return tmp_path_factory.mktemp("first-versions")


@pytest.fixture
def started(first_versions, tiny_encoder, tmp_path):
    """Gives a project that a method can continue: it knows PER and LOC, and DRUG is pending."""
    opened = []

    def start(method):
        folder = first_versions / FIRST_METHOD[method]
        if not folder.exists():
            with Project.create(folder, encoder=str(tiny_encoder)) as first:
                first.import_documents("travel", sentences(TRAVEL, 60, ["PER", "LOC"]))
                first.update(method=FIRST_METHOD[method], settings=ENOUGH, accept=True)
                first.import_documents("medicine", sentences(MEDICINE, 40, ["DRUG"]))
        opened.append(Project(shutil.copytree(folder, tmp_path / "project")))
        return opened[-1]

    yield start
    for project in opened:
        project.close()


def overlap_f1(project, labels):
    """By character, as an encoder that hardly knows positions is poor at boundaries."""

    def covered(by_text):
        spans = ((n, s) for n, own in enumerate(by_text) for s in own if s.label in labels)
        return {(n, at, s.label) for n, s in spans for at in range(s.start, s.end)}

    found = covered(project.predict([document.text for document in UNSEEN]))
    marked = covered(document.spans for document in UNSEEN)
    return 2 * len(found & marked) / (len(found) + len(marked))


@pytest.mark.parametrize("method", FIRST_METHOD)
def test_each_method_adds_a_type_and_all_but_lwf_keep_the_old(started, method):
    project = started(method)
    result = project.update(method=method, settings=ENOUGH, accept=True)
    assert overlap_f1(project, ["DRUG"]) > 0.5
    assert (overlap_f1(project, ["PER", "LOC"]) > 0.6) == (method != "lwf")
    # Five exemplars for each of two old types, of which some may share a sentence.
    assert result.replayed in (range(5, 11) if result.version.details["memory"] == 5 else [0])
    mentions = [("Anna took aspirin", Span(10, 17, "DRUG")), (" ", Span(0, 1, "DRUG"))]
    assert project.tagger().embed(mentions).any(axis=1).tolist() == [True, False]


@pytest.mark.parametrize("method", ["learning-o", "skd", "learn-review"])
def test_an_export_answers_as_the_project_does(started, tmp_path, method):
    project, text = started(method), "Dmitri took a break in Lagos."
    folder = project.export(tmp_path / "pipeline")
    found = entities(project, text)
    assert {label for _, label in found} == {"PER", "LOC"}
    assert [(entity.text, entity.label_) for entity in spacy.load(folder)(text).ents] == found
    assert bool([*project.path.rglob("*generator*")]) == (method == "learn-review")
    assert not [*folder.rglob("*generator*")]


SWITCHES = {
    "learning-o": [
        *("contrast=plain", "contrast=entity-only", "entity-threshold=0.2"),
        *("contrast-means=paper", "o-negatives=paper"),
    ],
    "skd": ["span-loss=printed", "span-loss=bce", "temperature=2", "distil-weight=2"],
    "cfner": ["tuned-layers=1"],
    "learn-review": [],
}


@pytest.mark.parametrize("name", SWITCHES)
def test_each_switch_changes_what_is_learnt_and_a_seed_repeats_it(started, name):
    """It calls the learner itself, as most of so short an update would go on measuring drift."""
    project, usual = started(name), METHODS[name].with_settings({"effort": 0.05})
    bundle = project.versions.bundle(project.versions.accepted)
    new, earlier = sentences(MEDICINE, 12, ["DRUG"]), sentences(TRAVEL, 4, ["PER", "LOC"])
    task = Task(["PER", "LOC", "DRUG"], [0.5, 0.5], new, earlier if usual.replays else [])

    def learnt(method):
        model = load_model(method, bundle, "cpu", 0)
        train(model, task, method, 0)
        return model.head.rows.detach().numpy().tobytes()

    variants = [usual, *(usual.without([part]) for part in usual.parts)]
    variants += [usual.with_settings(parse_settings([switch])) for switch in SWITCHES[name]]
    weights = [*map(learnt, variants)]
    assert len(set(weights)) == len(variants)
    assert learnt(usual) == weights[0]


def test_paper_2s_threshold_is_a_setting(started):
    project = started("skd")
    assert project.tagger().thresholds == {"PER": 0.2, "LOC": 0.2}
    project.import_documents("medicine", sentences(MEDICINE, 12, ["DRUG"]))
    project.update(method="skd", settings={"effort": 0.05, "threshold": 0.5}, accept=True)
    assert set(project.tagger().thresholds.values()) == {0.5}


@pytest.mark.parametrize("name", ["skd", "spankl"])
def test_only_the_maps_of_types_that_people_spoke_of_are_trained(started, name):
    project, method = started(name), METHODS[name].with_settings({"effort": 0.05})
    model = load_model(method, project.bundle(), "cpu", 0)
    before = model.head.rows.detach().clone()
    train(
        model,
        Task(["PER", "LOC", "DRUG"], [0.5] * 2, sentences(MEDICINE, 12, ["LOC", "DRUG"])),
        method,
        0,
    )
    assert (model.head.rows[:2] == before).flatten(1).all(dim=1).tolist() == [True, False]


@pytest.mark.parametrize(
    "settings",
    [
        {"relabel-by": "prototype"},
        {"relabel-by": "model"},
        {"relabel-by": "neighbour"},
        {"relabel-by": "neighbour", "neighbour-rule": "paper", "relabel-threshold": "paper"},
        {"prototypes": "paper", "beta": 0.5},
    ],
)
def test_relabeling_finds_the_unmarked_old_entities(started, settings):
    project = started("learning-o")
    details = project.update(method="learning-o", settings=HURRIED | settings).version.details
    assert details["settings"].items() >= settings.items()
    found = {
        (
            project.documents[guess.document_id].text[guess.span.start : guess.span.end],
            guess.span.label,
        )
        for guess in project.guesses.find(version=1)
    }
    assert found >= {("Anna", "PER"), ("Lagos", "LOC")}
    assert not {word for word, _ in found} & {"aspirin", "insulin", "took"}


def test_exemplars_stay_the_same_and_are_replaced_when_their_marks_go(started, monkeypatch):
    project, read = started("icarl"), []

    def note_old_exemplars(model, task, *others):
        read.append({(d.text, s) for d in task.replayed for s in d.spans if s.label != "DRUG"})
        return train(model, task, *others)

    def update(**options):
        return project.update(method="icarl", settings=HURRIED, **options)

    monkeypatch.setattr("cilner.train.trainer.train", note_old_exemplars)
    update(memory=2), update(seed=1), update(seed=2)
    assert set() < read[0] < read[1] == read[2]
    project.remove("travel")
    without_any = update()
    assert without_any.replayed == 0
    assert any("No exemplar of" in warning for warning in without_any.warnings)
    assert ("Anna", "PER") in entities(project, "Anna took it", version=without_any.version.number)


@pytest.mark.parametrize("method", FAMILIES)
def test_long_nested_repeated_retired_and_relearnt(started, method):
    project = started(method)

    def update(**options):
        return project.update(method=method, settings={"effort": 0.08}, accept=True, **options)

    text, spans = "", []
    for document in sentences(FINANCE, 30, ["BANK"]):
        for bank in document.spans:
            start, end = len(text) + bank.start, len(text) + bank.end
            spans += [Span(start, end, "BANK"), Span(start + len("Bank of "), end, "LOC")]
        text += document.text + " "
    project.import_documents("long", [Document(text, tuple(spans), whole_text(text, ["BANK"]))])
    assert update().version.details["new_types"] == ["DRUG", "BANK"]

    (wrong,) = sentences(TRAVEL[3:4], 1, ["LOC"], seed=5)
    rejection = Document("Then " + wrong.text, checks=(), rejected=(Span(0, 4, "PER"),))
    project.import_documents("corrections", [replace(wrong, text=wrong.text + "!"), rejection])
    assert update().version.details["new_types"] == []

    project.types.retire("BANK")
    project.import_documents("again", sentences(MEDICINE, 10, ["DRUG"], seed=3))
    assert update(relearn=["DRUG"]).version.details["relearnt"] == ["DRUG"]
    found = entities(project, "Anna flew to Bank of Oslo.")
    assert ("Anna", "PER") in found
    assert "BANK" not in {label for _, label in found}


@pytest.mark.parametrize("method", ["skd", "extendner"])
def test_a_check_for_an_old_type_overrules_the_teacher(started, method):
    project = started(method)
    project.remove("medicine")
    texts = [document.text + " Yes." for document in sentences(TRAVEL, 30, [], seed=2)]
    project.import_documents("no places", map(Document, texts), checked_for=["LOC"])
    project.update(method=method, settings={"effort": 0.2}, accept=True)
    assert entities(project, "Anna lives in Paris.") == [("Anna", "PER")]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--method", "skd"], "cannot continue from version 1"),
        (["--method", "lwf"], "Use --method addner"),
        (["--method", "skd", "--memory", "5"], "reads no earlier text"),
        (["--method", "learning-o", "--memory", "none"], "a number of exemplars"),
        (["--method", "skd", "--set", "span-loss=hinge"], "globalpointer, printed or bce"),
        (["--method", "skd", "--set", "beta=1"], "span-loss, temperature"),
        (["--method", "skd", "--without", "luck"], "distil, controller"),
        (["--set", "effort=nan"], "a number from 0.01 to 100"),
        (["--set", "effort"], "NAME=VALUE"),
    ],
)
def test_a_wrong_choice_is_refused_before_any_model_loads(cli, started, monkeypatch, flags, cause):
    project = started("addner")
    monkeypatch.delattr("cilner.train.trainer.load_model")
    assert cause in " ".join(cli("update", project, *flags, fails=True).stderr.split())
    assert len([*project.versions]) == 1
