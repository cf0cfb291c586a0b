"""Flags whose behaviour is tested through the Python API, and which must reach it."""

import json

from cilner import Document, Span
from corpus import write_jsonl


def test_import_holds_a_test_file_out_and_replaces_a_mended_one(cli, project, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [Document("Anna left.", (Span(0, 4, "PER"),))])
    cli("import", project, path, "--test")
    assert len(project.documents.find(held_out=True)) == 1
    write_jsonl(path, [Document("Bo came.", (Span(0, 2, "PER"),))])
    cli("import", project, path, "--replace")
    assert [document.text for document in project.dump()] == ["Bo came."]
    assert project.documents.find(held_out=True) == []


def test_a_type_takes_a_colour_a_hotkey_and_terms(cli, project):
    def shown():
        (listed,) = json.loads(cli("types", project, "--json").stdout)
        return listed["colour"].lower(), listed["hotkey"], listed["terms"]

    options = "--colour", "#112233", "--hotkey", "7", "--terms", "aspirin, folic acid"
    cli("types", project, "add", "DRUG", *options)
    assert shown() == ("#112233", "7", ["aspirin", "folic acid"])
    cli("types", project, "edit", "DRUG", "--color", "#445566", "--terms", "codeine")
    assert shown() == ("#445566", "7", ["codeine"])


def test_drift_takes_another_version_to_compare_with_and_a_limit_in_points(cli, updated):
    flags = "--version", 1, "--against", 2, "--limit", 12, "--json"
    report = json.loads(cli("drift", updated, *flags).stdout)
    assert (report["version"], report["parent"], report["limit"]) == (1, 2, 0.12)
