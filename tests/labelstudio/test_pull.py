import json

import pytest

import corpus
from cilner import Span
from cilner_labelstudio import download, server
from cilner_labelstudio.console import exchanging
from labelstudio.fake_server import HangUp
from labelstudio.payloads import config, mark, region, regions_of

TEXT = "Anna took aspirin in Oslo."
ANNA, OSLO = mark(TEXT, "Anna", "PER"), mark(TEXT, "Oslo", "LOC")
ASPIRIN = mark(TEXT, "aspirin", "DRUG")


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(server, "PAGE", 40)
    monkeypatch.setattr(download, "PAGE", 40)


def dumped(project, task):
    return next(document for document in project.dump() if document.id == task["id"])


def marks(project, task):
    document = dumped(project, task)
    return [(document.text[s.start : s.end], s.label) for s in document.undisputed]


def test_only_submitted_annotations_are_marks(project, studio, connect, pull):
    connect(project)
    done = studio.add_task(data={"text": TEXT, "ward": 7}, meta={"batch": "a"})
    studio.annotate(done, ANNA, OSLO, {"type": "choices", "value": {"choices": ["calm"]}})
    empty, skipped = studio.add_task("It rained."), studio.add_task(f"{TEXT} Skip.")
    studio.annotate(empty)
    studio.annotate(skipped, ANNA, was_cancelled=True)
    held = [{"result": [ANNA]}]
    drafted = studio.add_task(f"{TEXT} Draft.", drafts=held, predictions=held)

    assert pull(project)["checked_for"] == {"LOC, PER": 2}
    assert marks(project, done) == [("Anna", "PER"), ("Oslo", "LOC")]
    assert dumped(project, done).meta == {"ward": 7, "task_meta": {"batch": "a"}}
    assert dumped(project, empty).checked_for == {"PER", "LOC"}
    for task in (skipped, drafted):
        assert not (dumped(project, task).spans or dumped(project, task).checks)


@pytest.mark.parametrize("options", [(), ("--snapshot",)])
def test_edits_and_deletions_are_honoured_and_a_repeat_changes_nothing(
    options, project, studio, connect, pull
):
    connect(project)
    edited, emptied, deleted = (studio.add_task(f"{TEXT} {n}") for n in range(3))
    first, *_ = (studio.annotate(task, ANNA) for task in (edited, emptied, deleted))
    pull(project, *options)
    revision = project.revision
    assert not pull(project, *options)["changed"]
    assert project.revision == revision

    studio.edit(first, OSLO)
    # A bulk action in the Data Manager leaves no date on the task.
    emptied.update(annotations=[], updated_at=studio.stamp(600))
    del studio.tasks[deleted["id"]]
    late = studio.add_task("Committed late.", ago=600)
    report = pull(project, *options)
    assert (report["deleted_tasks"], report["deleted_annotations"]) == (1, 2)
    assert [d.id for d in project.dump()] == [edited["id"], emptied["id"], late["id"]]
    assert marks(project, edited) == [("Oslo", "LOC")]
    assert not dumped(project, emptied).checks


def test_a_pull_with_nothing_new_fetches_no_task(project, studio, connect, pull):
    connect(project)
    for number in range(130):
        studio.add_task(f"Text {number}.", ago=600)
    first = pull(project)
    assert (first["tasks"], first["new_documents"]) == (130, 130)
    assert 0 < first["held_out"] <= 13
    studio.requests.clear()
    assert pull(project)["tasks"] == 0
    assert len(studio.requests) == 3


def test_annotators_who_disagree_make_a_conflict(project, studio, connect, pull):
    connect(project)
    task = studio.add_task(TEXT)
    studio.annotate(task, ANNA, OSLO, created_username="Al Ng al@example.test, 1")
    studio.annotate(task, ANNA, created_username=" bo@example.test, 2")
    assert pull(project)["conflicts"] == 1
    ((conflict,),) = (document.conflicts() for document in project.documents)
    assert conflict.span == Span(21, 25, "LOC")
    assert [entry.said.author for entry in conflict.denied_by] == ["bo@example.test"]


def test_offsets_aliases_and_bad_annotations(project, studio, connect, pull):
    studio.config = studio.config.replace('value="LOC"', 'value="Place" alias="LOC"')
    project.types.add("Place")
    connect(project)
    text = "😀 Hi\r\nAnna of New\r\nYork"
    good, old, bad = (studio.add_task(text + end) for end in ".!?")
    studio.annotate(good, mark(text, "Anna", "PER"), region(14, 23, "LOC", text="New\\nYork"))
    studio.annotate(old, region(7, 11, "PER", text="Anna"))  # counted in UTF-16
    studio.annotate(bad, region(5, 500, "PER"))
    studio.add_task(data={"image": "cat.png"})
    notes = pull(project)["notes"]
    assert marks(project, good) == [("Anna", "PER"), ("New\r\nYork", "Place")]
    assert marks(project, old) == [("Anna", "PER")]
    assert not dumped(project, bad).checks
    assert [note["kind"] for note in notes] == ["repaired", "skipped", "skipped"]


@pytest.mark.parametrize("clock_ahead", [0, 3600, -3600])
def test_an_annotation_is_checked_only_for_the_labels_that_it_could_have_used(
    clock_ahead, project, studio, connect, pull
):
    def wait():
        studio.clock_ahead += 3 * bool(clock_ahead)

    studio.clock_ahead = clock_ahead
    connect(project)
    wait()
    early, late = studio.add_task(f"{TEXT} 1"), studio.add_task(f"{TEXT} 2")
    annotation = studio.annotate(early, ANNA, OSLO)
    wait()
    project.types.add("DRUG")
    connect(project)
    wait()
    studio.annotate(late, ANNA, OSLO, ASPIRIN)
    studio.edit(annotation, ANNA, OSLO, ASPIRIN)
    pull(project)
    assert dumped(project, late).checked_for == {"PER", "LOC", "DRUG"}
    assert dumped(project, early).checked_for == {"PER", "LOC"}
    assert ("aspirin", "DRUG") in marks(project, early)

    studio.edit(annotation, ASPIRIN)
    pull(project, "--checked-for", "PER,LOC,DRUG")
    assert dumped(project, early).checked_for == {"PER", "LOC"}


def test_a_label_added_unseen_counts_from_its_first_mark(project, studio, connect, pull):
    connect(project)
    before, first, after = (studio.add_task(f"{TEXT} {n}") for n in range(3))
    studio.annotate(before, ANNA)
    studio.config = config("PER", "LOC", "DRUG")
    studio.annotate(first, ASPIRIN)
    studio.annotate(after)
    assert pull(project)["new_types"] == ["PER", "LOC", "DRUG"]
    checked = [dumped(project, task).checked_for for task in (before, first, after)]
    assert checked == [{"PER", "LOC"}, {"DRUG"}, {"DRUG"}]


def test_old_types_count_only_once_somebody_marks_them_by_hand(trained, studio, connect, pull):
    trained.types.add("DRUG")
    connect(trained)
    passive, active = studio.add_task(f"{TEXT} 1"), studio.add_task(f"{TEXT} 2")
    studio.annotate(passive, ASPIRIN, ANNA | {"origin": "prediction"})
    pull(trained)
    assert dumped(trained, passive).checked_for == {"DRUG"}
    assert marks(trained, passive) == [("aspirin", "DRUG")]
    assert dumped(trained, passive).unsure == ()

    studio.annotate(active, ANNA, OSLO | {"origin": "prediction"})
    pull(trained)
    assert dumped(trained, active).checked_for == {"DRUG", "PER"}
    assert dumped(trained, passive).checked_for == {"DRUG"}


def test_marks_that_a_task_asked_for_do_not_make_an_old_type_count_elsewhere(
    trained, studio, connect, pull
):
    trained.types.add("DRUG")
    connect(trained)
    ticket = {"document": 0, "start": 0, "held_out": True, "only": ["PER"]}
    studio.annotate(studio.add_task(f"{TEXT} 1", meta={"cilner": ticket}), ANNA)
    studio.annotate(other := studio.add_task(f"{TEXT} 2"), ASPIRIN)
    pull(trained)
    assert dumped(trained, other).checked_for == {"DRUG"}


def test_checked_for_narrows_new_annotations(project, studio, connect, pull, cli):
    connect(project)
    studio.annotate(studio.add_task(TEXT), ANNA)
    refusal = cli("labelstudio", "pull", project, "--checked-for", "PRE", fails=True)
    assert "no label 'PRE'. Use any of PER, LOC" in refusal.stderr
    assert pull(project, "--checked-for", "per")["checked_for"] == {"PER": 1}


@pytest.fixture
def with_history(project, studio, connect):
    """Two old annotations, from before and after LOC came, and a new one."""
    studio.annotate(studio.add_task(f"{TEXT} 1"), ANNA, ago=900)
    studio.annotate(studio.add_task(f"{TEXT} 2"), ANNA, OSLO, ago=600)
    project.types.add("DRUG")
    connect(project)
    studio.annotate(studio.add_task(f"{TEXT} 3"), ASPIRIN)
    return project


def checks_of(project):
    return [sorted(document.checked_for) for document in project.dump()]


def test_history_is_not_guessed_at(with_history, cli, pull):
    refusal = cli("labelstudio", "pull", with_history, "--json", fails=True)
    assert json.loads(refusal.stdout)["question"]["marks"] == {"PER": 2, "LOC": 1}
    assert "--checked-for PER,LOC" in refusal.stderr
    assert not len(with_history.documents)

    report = pull(with_history, "--checked-for", "PER,LOC,DRUG")
    assert checks_of(with_history) == [["LOC", "PER"], ["LOC", "PER"], ["DRUG"]]

    cli("remove", with_history, report["source"])
    pull(with_history, "--from-first-use")
    assert checks_of(with_history) == [["PER"], ["LOC", "PER"], ["DRUG"]]


def test_an_imported_annotation_is_history_whatever_its_date(project, studio, connect, cli):
    connect(project)
    studio.annotate(studio.add_task(TEXT), ANNA, updated_by=None)
    cli("labelstudio", "pull", project, fails=True)
    cli("labelstudio", "pull", project, "--from-first-use")
    assert checks_of(project) == [["PER"]]


def test_in_a_terminal_the_first_pull_asks_and_offers_to_train(
    project, studio, connect, cli, monkeypatch
):
    for document in corpus.sentences(corpus.TRAVEL, 20, ["PER", "LOC"]):
        studio.annotate(studio.add_task(document.text), *regions_of(document), ago=600)
    connect(project)
    monkeypatch.setattr(exchanging, "can_ask", lambda as_json: True)
    output = cli("labelstudio", "pull", project, stdin="PER, LOC\ny\n").output
    assert "Checked for LOC, PER: 20 annotations" in output
    assert set(project.versions.accepted.types) == {"PER", "LOC"}


@pytest.mark.parametrize("fault", ["hangs up", "fails", "loses the project"])
def test_a_server_gone_in_mid_pull_loses_and_doubles_nothing(
    fault, project, studio, connect, cli, pull
):
    connect(project)
    for number in range(90):
        studio.annotate(studio.add_task(f"{TEXT} {number}"), ANNA)

    def break_down(method, path):
        if studio.requests.count(("GET", "/api/tasks")) < 3:
            return None
        if fault == "hangs up":
            raise HangUp
        return (500 if fault == "fails" else 404), {}

    studio.intercept = break_down
    assert studio.url in cli("labelstudio", "pull", project, fails=True).stderr
    assert not len(project.documents)
    studio.intercept = lambda method, path: None
    pull(project)
    assert project.pending() == {"PER": 90}
    assert all(len(document.entries) == 1 for document in project.documents)


def test_tasks_deleted_in_mid_pull_hide_no_others(project, studio, connect, pull):
    connect(project)
    tasks = [studio.add_task(f"Text {number}.") for number in range(90)]

    def delete_the_first_few(method, path):
        if studio.requests.count(("GET", "/api/tasks")) == 3:
            for task in tasks[:5]:
                del studio.tasks[task["id"]]

    studio.intercept = delete_the_first_few
    pull(project)
    assert [document.id for document in project.dump()] == list(studio.tasks)


def test_a_reinstalled_server_does_not_empty_the_project(project, studio, connect, cli, pull):
    connect(project)
    studio.annotate(studio.add_task(TEXT), ANNA)
    pull(project)
    studio.tasks.clear()
    studio.projects[1]["created_at"] = studio.stamp()
    assert "another project" in cli("labelstudio", "pull", project, fails=True).stderr
    assert project.pending() == {"PER": 1}
