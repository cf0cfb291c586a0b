import json
import sqlite3
import threading
from collections import defaultdict

import pytest

from cilner import Cancelled, Check, CilnerError, Document, Project, Span, formats
from cilner.data import whole_text
from cilner.documents import migrations
from corpus import MEDICINE, TRAVEL, sentences, write_jsonl

ANNA = "Anna took aspirin"
PER, DRUG = Span(0, 4, "PER"), Span(10, 17, "DRUG")


def write_lines(path, *lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


def dumped(cli, project):
    return [json.loads(line) for line in cli("dump", project).stdout.splitlines()]


def state_of(project):
    return project.revision, list(project.dump()), list(project.types), project.sources()


def held_out_texts(project):
    return {document.text for document in project.documents if document.held_out}


def numbered(first, last):
    return [Document(f"Sentence number {n}.") for n in range(first, last)]


def test_dump_gives_back_text_marks_id_and_meta_in_order(cli, project, tmp_path):
    lines = [
        {
            "text": "😀 Anna\r\n\x00came ",
            "spans": [{"start": 2, "end": 6, "label": "PER"}],
            "id": 7,
        },
        {"text": "Nothing here", "spans": [], "meta": {"page": [1, None]}},
        {"text": "", "spans": []},
    ]
    result = cli("import", project, write_lines(tmp_path / "a.jsonl", *lines))
    assert "Checked for: PER" in result.stdout
    assert dumped(cli, project) == [{**line, "checked_for": ["PER"]} for line in lines]


def test_one_text_under_two_ids_keeps_both(cli, project, tmp_path):
    lines = [{"text": "Same", "id": "a"}, {"text": "Other"}, {"text": "Same", "id": "b"}]
    cli("import", project, write_lines(tmp_path / "a.jsonl", *lines))
    assert [line.get("id") for line in dumped(cli, project)] == ["a", None, "b"]
    assert len(project.documents) == 2


def test_a_dump_imports_as_the_same_project(cli, project, tmp_path):
    project.import_documents("a", sentences(TRAVEL, 9, ["PER", "LOC"]))
    project.import_documents(
        "b", [*sentences(MEDICINE, 9, ["DRUG"]), Document("Unread.", checks=())]
    )
    project.editor.record(
        1, rejected=[Span(0, 2, "DRUG")], checks=[Check(0, 5, frozenset({"DRUG"}))]
    )
    cli("dump", project, "--output", tmp_path / "dump.jsonl")
    cli("init", tmp_path / "copy", "--encoder", project.encoder)
    cli("import", tmp_path / "copy", tmp_path / "dump.jsonl")
    assert dumped(cli, tmp_path / "copy") == dumped(cli, project)


def test_importing_a_file_again_or_a_copy_of_it_changes_nothing(project, tmp_path):
    documents = sentences(TRAVEL, 120, ["PER", "LOC"])
    project.import_files(write_jsonl(tmp_path / "a.jsonl", documents))
    before = state_of(project)
    project.import_files(tmp_path / "a.jsonl")
    project.import_files(tmp_path / "a.jsonl", checked_for=["LOC", "PER"], replace=True)
    (report,) = project.import_files(write_jsonl(tmp_path / "copy.jsonl", documents))
    assert report.same_as == str(tmp_path / "a.jsonl")
    assert state_of(project) == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (
            {"text": "Bo", "spans": [{"start": 0, "end": 9, "label": "NEW"}]},
            ["bad.jsonl", "line 2"],
        ),
        (None, ["bad.jsonl", "no such file"]),
    ],
)
def test_one_bad_file_stops_the_whole_import(cli, project, tmp_path, line, words):
    good = write_jsonl(tmp_path / "good.jsonl", sentences(TRAVEL, 5, ["PER"]))
    if line:
        write_lines(tmp_path / "bad.jsonl", {"text": "Fine"}, line)
    before = state_of(project)
    message = cli("import", project, good, tmp_path / "bad.jsonl", fails=True).stderr
    assert all(word in message for word in words)
    assert state_of(project) == before


def test_a_cancelled_import_leaves_nothing(project):
    def cancel_while_storing(progress):
        if progress.stage == "Storing" and progress.done:
            raise Cancelled

    with pytest.raises(Cancelled):
        project.import_documents(
            "a", numbered(0, 900), checked_for=["X"], on_progress=cancel_while_storing
        )
    assert state_of(project) == (0, [], [], [])
    assert project.import_documents("a", numbered(0, 900)).new_documents == 900


def test_text_marked_twice_for_different_types_is_one_document(project):
    project.import_documents("people", [Document(ANNA, (PER,))])
    project.import_documents("drugs", [Document(ANNA, (DRUG,))])
    (document,) = project.dump()
    assert (document.spans, document.checked_for) == ((PER, DRUG), {"PER", "DRUG"})
    assert not list(project.documents.in_conflict())


def test_marks_outside_checked_for_are_kept_with_a_warning(project):
    report = project.import_documents(
        "a", [Document(ANNA, (PER, DRUG))], checked_for=["DRUG", "DOSE"]
    )
    (document,) = project.dump()
    assert (document.spans, document.checked_for) == ((PER, DRUG), {"DRUG", "DOSE"})
    assert "PER" in report.warnings[0]


def test_labels_match_the_projects_types_in_any_case(project):
    project.types.add("Per")
    project.import_documents("a", [Document(ANNA, (PER,))])
    assert next(project.dump()).spans == (Span(0, 4, "Per"),)


def test_a_span_with_a_score_is_a_guess_and_checks_nothing(project):
    guess = Span(10, 17, "DRUG", 0.75)
    project.import_documents(
        "a", [Document(ANNA, (guess,)), Document("Take aspirin", (Span(5, 12, "DRUG"),))]
    )
    document = project.documents[1].merged()
    assert (document.spans, document.checks) == ((), ())
    assert [found.span for found in project.guesses.find()] == [guess]


def test_sources_that_disagree_are_a_conflict_until_the_editor_settles_it(project):
    project.import_documents("ana", [Document(ANNA, (PER,))])
    project.import_documents("ben", [Document(ANNA)], checked_for=["PER"])
    (conflict,) = project.documents[1].conflicts()
    assert (conflict.marked_by[0].source, conflict.denied_by[0].source) == ("ana", "ben")
    merged = project.documents[1].merged()
    assert (merged.spans, merged.undisputed) == ((PER,), ())

    edit = project.editor.record(1, marks=[PER])
    assert project.documents[1].merged().undisputed == (PER,)
    project.editor.undo(edit)
    assert project.documents[1].conflicts() == [conflict]


def test_a_corpus_that_labels_a_sentence_in_two_ways_loses_neither(project, shared_data):
    path = shared_data / "wnut17" / "train.conll"
    labellings = defaultdict(set)
    for document in formats.read(path):
        labellings[document.text].add(frozenset(document.spans))
    project.import_files(path)
    stored = {document.text: set(document.spans) for document in project.dump()}
    assert stored == {text: set().union(*ways) for text, ways in labellings.items()}
    disputed = {text for text, ways in labellings.items() if len(ways) > 1}
    assert disputed
    assert {document.text for document in project.documents.in_conflict()} == disputed


def test_finishing_a_passage_agrees_with_the_marks_that_it_showed(project):
    project.import_documents("a", [Document(ANNA, (PER,))])
    earlier = project.revision
    project.editor.record(1, checks=whole_text(ANNA, ["PER"]))
    assert not project.documents[1].conflicts()
    assert project.documents[1].since(earlier).spans == (PER,)


def test_remove_takes_back_one_source_and_leaves_the_rest(cli, project, tmp_path):
    project.import_documents("people", [Document(ANNA, (PER,))])
    before = state_of(project)[1:]
    bad = [Document(ANNA, (DRUG,)), Document("Take aspirin", (Span(5, 12, "DRUG"),))]
    cli("import", project, write_jsonl(tmp_path / "bad.jsonl", bad))
    assert "1 document and 2 marks" in cli("remove", project, "bad.jsonl").stdout
    assert state_of(project)[1:] == before
    assert "people" in cli("remove", project, "bad.jsonl", fails=True).stderr


def test_replace_withdraws_only_what_the_file_no_longer_says(project, tmp_path):
    kept = Document("Bo came", (Span(0, 2, "PER"),))
    path = write_jsonl(
        tmp_path / "a.jsonl", [kept, Document(ANNA, (Span(5, 9, "PER"),)), Document("Gone")]
    )
    project.import_files(path)
    first = project.revision
    project.import_files(write_jsonl(path, [kept, Document(ANNA, (PER,))]), replace=True)
    assert [(d.text, d.spans) for d in project.dump()] == [(kept.text, kept.spans), (ANNA, (PER,))]
    assert project.documents.count_marks(after=first) == {"PER": 1}


def test_a_document_replaces_the_one_with_its_ref(project):
    project.import_documents("tool", [Document(ANNA, (PER,), ref="1"), Document("Other", ref="2")])
    project.import_documents("tool", [Document(ANNA, (DRUG,), ref="1")])
    project.remove("tool", refs=["2"])
    assert [document.spans for document in project.dump()] == [(DRUG,)]


def test_a_small_import_gives_up_nothing_and_a_large_one_at_most_a_tenth(project):
    project.import_documents("small", numbered(0, 99))
    assert not held_out_texts(project)
    for batch in range(1, 9):
        report = project.import_documents(str(batch), numbered(batch * 100, batch * 100 + 100))
        assert 0 < report.held_out <= 10


def test_text_that_was_open_to_training_is_not_drawn_later(project):
    project.import_documents("small", numbered(0, 99))
    project.import_documents("large", numbered(0, 400))
    assert held_out_texts(project).isdisjoint(document.text for document in numbered(0, 99))


def test_case_6_the_test_set_does_not_move(project):
    project.import_documents("a", numbered(0, 200))
    held_out = held_out_texts(project)
    near_copy = f"  {min(held_out).upper()}"
    project.import_documents("b", [*numbered(200, 219), Document(near_copy)])
    assert held_out_texts(project) == held_out | {near_copy}


def test_a_file_held_out_by_mistake_can_be_imported_again_for_training(project):
    project.import_documents("a", numbered(0, 5), test=True)
    assert len(held_out_texts(project)) == 5
    project.import_documents("a", numbered(0, 5), replace=True)
    assert not held_out_texts(project)


@pytest.mark.parametrize(
    ("wanted", "found"), [("MÜLLER", [1]), ("100%", [2]), ("_", []), ("[ü*", [])]
)
def test_a_search_is_for_plain_text_in_any_case(project, wanted, found):
    project.import_documents(
        "a", [Document("Café Müller"), Document("100% sure"), Document("1000")]
    )
    assert project.documents.find(containing=wanted) == found


def test_writers_in_several_threads_lose_nothing(project):
    project.import_documents("a", numbered(0, 4), checked_for=["X"])

    def mark(document_id):
        for end in range(1, 9):
            project.editor.record(document_id, marks=[Span(0, end, "X")])

    threads = [threading.Thread(target=mark, args=[n]) for n in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert project.documents.count_marks() == {"X": 32}


def test_a_project_from_a_newer_release_is_refused_untouched(project):
    project.close()
    path = project.path / "project.db"
    connection = sqlite3.connect(path)
    connection.execute("pragma user_version = 99")
    connection.close()
    content = path.read_bytes()
    with pytest.raises(CilnerError, match="newer cilner"):
        Project(project.path)
    assert path.read_bytes() == content


def test_an_older_format_is_backed_up_and_migrated_whole_or_not_at_all(project, monkeypatch):
    project.import_documents("a", [Document(ANNA, (PER,))])
    steps = [*migrations.MIGRATIONS, lambda db: db.execute("create table later (x)")]
    monkeypatch.setattr("cilner.documents.database.MIGRATIONS", [*steps, lambda db: 1 / 0])
    with pytest.raises(ZeroDivisionError):
        Project(project.path)
    monkeypatch.setattr("cilner.documents.database.MIGRATIONS", steps)
    assert list(Project(project.path).dump()) == list(project.dump())
    assert list(project.path.glob("*.backup"))
