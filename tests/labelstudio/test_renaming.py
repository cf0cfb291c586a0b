"""Labels that are renamed in Label Studio, and types that are renamed or merged in the project."""

import json

import pytest

from cilner_labelstudio import pull as pulling
from labelstudio.payloads import config, mark

TEXT = "Anna flew to Oslo."
ANNA, OSLO = mark(TEXT, "Anna", "PER"), mark(TEXT, "Oslo", "LOC")


@pytest.fixture(autouse=True)
def no_overlap(monkeypatch):
    """Otherwise a pull fetches the last few seconds again, and so sees any change by luck."""
    monkeypatch.setattr(pulling, "OVERLAP_SECONDS", 0)


@pytest.fixture
def pulled(project, studio, connect, pull):
    """Five annotations with a PER and a LOC each."""
    connect(project)
    for number in range(5):
        studio.annotate(studio.add_task(f"{TEXT} {number}"), ANNA, OSLO)
    pull(project)
    return project


def stored(project):
    """Each different pair of labels marked and types checked."""
    return {
        (" ".join(span.label for span in d.undisputed), " ".join(sorted(d.checked_for)))
        for d in project.dump()
    }


@pytest.mark.parametrize("config_changes", ["before", "with it", "after"])
@pytest.mark.parametrize("options", [(), ("--snapshot",)])
def test_a_bulk_rename_renames_the_type_and_keeps_its_checks(
    config_changes, options, pulled, studio, pull
):
    if config_changes != "after":
        studio.config = config("PER", "PLACE")
    if config_changes == "before":
        assert not pull(pulled, *options)["changed"]
    studio.rename_label("LOC", "PLACE")
    report = pull(pulled, *options)
    assert (report["changed"], report["renamed"]) == (True, {"LOC": "PLACE"})
    assert "LOC was renamed to PLACE" in report["remarks"][0]
    assert report["relearn"] == []

    studio.config = config("PER", "PLACE")
    assert not pull(pulled, *options)["changed"]
    studio.annotate(studio.add_task(f"{TEXT} New."), ANNA, mark(TEXT, "Oslo", "PLACE"))
    pull(pulled, *options)
    assert stored(pulled) == {("PER PLACE", "PER PLACE")}
    assert [entity_type.name for entity_type in pulled.types] == ["PER", "PLACE"]


def test_an_annotation_made_since_the_rename_is_checked_for_the_new_label(pulled, studio, pull):
    studio.config = config("PER", "PLACE")
    studio.rename_label("LOC", "PLACE")
    studio.annotate(studio.add_task("It rained."))
    pull(pulled)
    assert stored(pulled) == {("PER PLACE", "PER PLACE"), ("", "PER PLACE")}


def test_a_type_with_a_name_of_its_own_keeps_it(pulled, studio, pull):
    pulled.types.rename("LOC", "Town")
    studio.config = config("PER", "PLACE")
    studio.rename_label("LOC", "PLACE")
    assert "The label PLACE was read as the type Town." in pull(pulled)["remarks"]
    assert stored(pulled) == {("PER Town", "PER Town")}


def test_two_labels_can_change_places(pulled, studio, pull):
    for old, new in (("PER", "X"), ("LOC", "PER"), ("X", "LOC")):
        studio.rename_label(old, new)
    assert pull(pulled)["renamed"] == {"PER": "LOC", "LOC": "PER"}
    assert stored(pulled) == {("LOC PER", "LOC PER")}


def test_after_a_merge_a_check_counts_only_if_it_covered_both_labels(pulled, studio, pull):
    studio.annotate(studio.add_task(f"{TEXT} People only."), ANNA)
    pull(pulled, "--checked-for", "PER")
    studio.rename_label("LOC", "PER")
    assert "only if it was checked for LOC and PER" in pull(pulled)["remarks"][0]
    assert stored(pulled) == {("PER PER", "PER"), ("PER", "")}


def test_a_label_that_took_anothers_place_takes_its_checks_too(pulled, studio, pull):
    studio.config = config("PER", "PLACE")
    pull(pulled)
    studio.annotate(studio.add_task(f"{TEXT} New."), ANNA, mark(TEXT, "Oslo", "PLACE"))
    pull(pulled)
    studio.rename_label("LOC", "PLACE")
    pull(pulled)
    assert stored(pulled) == {("PER PLACE", "PER PLACE")}


def test_a_rename_is_found_though_the_remembered_marks_are_gone(pulled, studio, pull):
    for task in list(studio.tasks)[:4]:
        del studio.tasks[task]
    studio.rename_label("LOC", "PLACE")
    pull(pulled)
    assert [[span.label for span in d.spans] for d in pulled.dump()] == [["PER", "PLACE"]]


def test_an_edit_is_no_rename(pulled, studio, pull):
    (first,) = next(iter(studio.tasks.values()))["annotations"]
    studio.edit(first, ANNA, mark(TEXT, "Oslo", "PER"))
    report = pull(pulled)
    assert (report["renamed"], report["tasks"]) == ({}, 1)
    assert stored(pulled) == {("PER LOC", "LOC PER"), ("PER PER", "LOC PER")}


def test_a_label_that_is_a_former_name_stands_for_the_type(project, studio, connect, cli):
    project.types.add("LOC")
    project.types.rename("LOC", "Town")
    assert json.loads(connect(project, "--json").stdout)["added"] == []
    studio.annotate(studio.add_task(TEXT), ANNA, OSLO)
    assert "The label LOC was read as the type Town." in cli("labelstudio", "pull", project).stdout
    assert stored(project) == {("PER Town", "PER Town")}
