import json

import pytest

from corpus import entities


def listed(cli, project):
    return {line["name"]: line for line in json.loads(cli("types", project, "--json").stdout)}


def test_the_project_may_come_before_or_after_the_sub_command(cli, project):
    cli("types", project, "add", "DRUG", "--description", "A medicine", "--colour", "#112233")
    cli("types", "add", project, "DOSE", "--hotkey", "d")
    types = listed(cli, project)
    assert (types["DRUG"]["description"], types["DRUG"]["colour"]) == ("A medicine", "#112233")
    assert (types["DRUG"]["hotkey"], types["DOSE"]["hotkey"]) == ("1", "d")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "per"], "already has"),
        (["add", " "], "cannot name"),
        (["add", "X", "--colour", "red;}"], "not a colour"),
        (["add", "X", "--hotkey", "1"], "belongs to"),
        (["add", "X", "--parent", "NOPE"], "no type 'NOPE'"),
        (["edit", "PER", "--parent", "PER"], "kind of itself"),
        (["rename", "PER", "LOC"], "already has"),
    ],
)
def test_a_bad_change_is_explained_and_changes_nothing(cli, project, arguments, cause):
    project.types.add("PER")
    project.types.add("LOC")
    before = list(project.types)
    assert cause in cli("types", project, *arguments, fails=True).stderr
    assert list(project.types) == before


def test_a_name_is_shown_as_text(cli, project):
    cli("types", project, "add", "[red]:smile:[/x]")
    assert "[red]:smile:[/x]" in cli("types", project).stdout


def test_renaming_reaches_marks_predictions_and_drift(cli, updated):
    cli("types", updated, "rename", "LOC", "PLACE")
    assert entities(updated, "It rained in Oslo.") == [("Oslo", "PLACE")]
    assert listed(cli, updated)["PLACE"]["marks"] > 0
    assert updated.drift().types["PLACE"].outcomes["kept"] > 0


def test_a_retired_type_leaves_the_predictions_until_it_is_restored(cli, trained):
    cli("types", trained, "retire", "LOC")
    assert entities(trained, "Bo lives in Oslo.") == [("Bo", "PER")]
    cli("types", trained, "restore", "LOC")
    assert entities(trained, "Bo lives in Oslo.") == [("Bo", "PER"), ("Oslo", "LOC")]
