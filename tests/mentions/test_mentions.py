"""The stored predictions, the list of mentions, and the tables that are written from it."""

import csv
import json
import random
from contextlib import suppress
from dataclasses import replace

import pytest
from openpyxl import load_workbook

from cilner import Cancelled, Check, CilnerError, Document, Project, Span
from cilner.data import whole_text
from cilner.mentions import Query, confirm, reject, retype
from cilner.model.bundle import Bundle
from cilner.rules import Rule

COMMENTS = [
    Document("Heroin in Paris", id="a", meta={"region": "north", "score": 3}),
    Document("=heroin and a bath", id="b", meta={"region": "south"}),
    Document("no heroin, no coffee"),
    Document("Heroin in Paris", id="d", meta={"region": "south"}),
]


def rows(cli, project, *arguments):
    return [json.loads(line) for line in cli("mentions", project, *arguments).stdout.splitlines()]


def brief(project, **query):
    project.mentions.update()
    return [(m.text, m.label, m.origin) for m in project.mentions.find(Query(**query))]


def add_version(project, weights=b"", threshold=0.5):
    parent = project.versions.accepted
    manifest = project.versions.bundle(parent).manifest
    specs = tuple(replace(spec, threshold=threshold) for spec in manifest.rows)
    manifest = replace(manifest, version=project.versions.next_number(), rows=specs)
    bundle = Bundle.of(manifest, {"empty": weights})
    project.versions.write_files(bundle, {"sample.json": []})
    project.accept(project.versions.register(bundle, parent, 0, "default", {}).number)


def test_a_row_has_the_documents_id_and_meta(cli, project):
    project.import_documents("comments", COMMENTS)
    project.import_documents("again", [Document("Heroin in Paris", id="a")])
    found = rows(cli, project)
    assert list(found[0].items()) == [
        *{"id": "a", "type": "DRUG", "text": "Heroin", "start": 0, "end": 6}.items(),
        *{"source": "model", "score": 0.95, "context": "Heroin in Paris"}.items(),
        *{"region": "north", "meta.score": 3}.items(),
    ]
    assert [row["id"] for row in found] == ["a", "a", "b", "b", "cilner-3", "d", "d"]
    narrowed = rows(cli, project, "--type", "drug", "--where", "region=south", "--search", "ERO")
    assert [(row["id"], row["text"]) for row in narrowed] == [("b", "heroin"), ("d", "Heroin")]


def test_the_summary_counts_forms_in_any_case(cli, project):
    project.import_documents("comments", [*COMMENTS, Document("HEROIN heroin")])
    project.editor.record(3, marks=[Span(3, 9, "DRUG")])
    assert [tuple(row.values()) for row in rows(cli, project, "--summary", "--type", "DRUG")] == [
        ("DRUG", "heroin", 6, 5, 1, 0.95),
        ("DRUG", "bath", 1, 1, 0, 0.6),
    ]
    split = rows(cli, project, "--by", "region", "--search", "heroin")
    assert {row["region"]: row["mentions"] for row in split} == {None: 3, "south": 2, "north": 1}


def test_spreadsheets_hold_the_same_rows_and_run_no_formula(cli, project, tmp_path):
    project.import_documents("comments", COMMENTS)
    expected = rows(cli, project)
    cli("mentions", project, "--output", tmp_path / "out.xlsx")
    header, *cells = load_workbook(tmp_path / "out.xlsx").active.iter_rows()
    assert [
        {h.value: c.value for h, c in zip(header, row, strict=True)} for row in cells
    ] == expected
    assert "f" not in {cell.data_type for row in cells for cell in row}
    cli("mentions", project, "-o", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["context"] for row in csv.DictReader(file)][2] == "'=heroin and a bath"
    parquet = pytest.importorskip("pyarrow.parquet")
    cli("mentions", project, "-o", tmp_path / "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet").to_pylist() == expected


def test_mistakes_are_explained_before_any_text_is_read(cli, project, read, tmp_path):
    project.import_documents("comments", COMMENTS)
    for arguments, cause in (
        (("-o", project.path / "project.db"), "its own data"),
        (("-o", tmp_path / "out.docx"), ".xlsx"),
        (("-o", tmp_path / "missing" / "out.csv"), "folder"),
        (("--format", "pdf"), "parquet"),
        (("--type", "DRUGS"), "LOC, DRUG"),
        (("--where", "north"), "region=north"),
        (("--by", "place"), "region, score"),
    ):
        assert cause in cli("mentions", project, *arguments, fails=True).stderr
    assert read == []


def test_without_a_version_marks_and_rules_are_listed(cli, tmp_path):
    with Project.create(tmp_path / "new") as project:
        notes = [Document("Take dope, not weed", (Span(5, 9, "DRUG"),))]
        project.import_documents("notes", notes, checked_for=[])
        (row,) = rows(cli, project)
        assert (row["text"], row["source"], row["score"]) == ("dope", "person", None)
        project.rules.add(*(Rule("always", "DRUG", f"w{n}") for n in ("eed", *range(60))))
        assert brief(project) == [("dope", "DRUG", "person"), ("weed", "DRUG", "rule")]


def test_peoples_marks_stand_alone_where_text_was_checked_for_their_type(project):
    text = "Heroin, dope in Paris. Then heroin, pot and bath salts."
    checked = Document(text, (Span(8, 12, "DRUG"),), (Check(0, 22, frozenset(["DRUG"])),))
    project.import_documents("notes", [checked])
    project.editor.record(1, rejected=[Span(36, 39, "DRUG")], marks=[Span(49, 54, "DRUG")])
    project.rules.add(Rule("never", "DRUG", "dope"), Rule("always", "LOC", "then"))
    assert brief(project) == [
        ("dope", "DRUG", "person"),
        ("Paris", "LOC", "model"),
        ("Then", "LOC", "rule"),
        ("heroin", "DRUG", "model"),
        ("salts", "DRUG", "person"),
    ]


def test_corrections_are_pending_marks_and_can_be_undone(project):
    project.import_documents("comments", COMMENTS)
    before, mentions = brief(project), project.mentions
    entries = mentions.correct(
        [
            *reject(mentions.find(Query(form="heroin"))),
            *retype(mentions.find(Query(form="bath")), "LOC"),
            *confirm(mentions.find(Query("LOC"))),
        ]
    )
    assert brief(project) == [(text, "LOC", "person") for text in ("Paris", "bath", "Paris")]
    assert project.pending() == {"LOC": 2}
    assert project.documents[3].merged().rejected == (Span(3, 9, "DRUG"),)
    project.editor.undo(*entries)
    assert brief(project) == before


def test_a_stopped_pass_resumes_and_reads_each_document_once(project, read):
    texts = [f"{number} pot" for number in range(450)]
    project.import_documents("many", map(Document, texts))

    def stop(progress):
        if progress.done:
            raise Cancelled

    with pytest.raises(Cancelled):
        project.mentions.update(on_progress=stop)
    assert 0 < len(project.predictions.missing()) < len(texts)
    assert len(brief(project)) == len(texts) and read == texts


def test_only_new_text_or_new_weights_are_read_again(project, read):
    project.import_documents("notes", [Document("pot and coffee in Paris")])
    assert len(brief(project)) == 2
    project.types.rename("DRUG", "DOPE")
    project.types.retire("LOC")
    project.rules.add(Rule("always", "DOPE", "and"))
    add_version(project, threshold=0.2)
    assert [text for text, *_ in brief(project, label="DOPE")] == ["pot", "and", "coffee"]
    assert len(read) == 1
    add_version(project, weights=b"other")
    assert len(brief(project)) == 2 and len(read) == 2
    project.rollback()
    project.prune(1, 3)
    project.import_documents("more", [Document("heroin")])
    assert len(brief(project)) == 4 and read[2:] == ["heroin"]


def test_text_that_was_read_while_a_type_was_retired_is_read_again(project):
    project.import_documents("first", [Document("pot")])
    project.mentions.update()
    project.types.retire("LOC")
    project.import_documents("second", [Document("Paris")])
    assert brief(project) == [("pot", "DRUG", "model")]
    project.types.restore("LOC")
    assert brief(project, label="LOC") == [("Paris", "LOC", "model")]


def test_a_removed_source_leaves_no_mention_or_meta(project):
    project.import_documents("kept", [Document("Paris")])
    project.import_documents("secret", [Document("Paris", meta={"who": "xyzzy"}), *COMMENTS])
    project.mentions.update()
    project.remove("secret")
    assert project.mentions.columns() == []
    assert brief(project) == [("Paris", "LOC", "model")]


@pytest.mark.parametrize("seed", range(4))
def test_after_any_history_the_list_agrees_with_predict_and_the_marks(project, seed):
    rng, words = random.Random(seed), ["heroin", "Bath", "salts", "pot", "Paris", "the", "coffee"]
    entries = []

    def label():
        return rng.choice(project.types.active()).name

    def bring():
        texts = [" ".join(rng.choices(words, k=4)) for _ in range(3)]
        checked = [label()] * rng.randint(0, 1)
        documents = [
            Document(t, tuple(Span(0, t.index(" "), c) for c in checked), whole_text(t, checked))
            for t in texts
        ]
        project.import_documents(rng.choice("ab"), documents, replace=rng.random() < 0.3)

    def correct():
        chosen = [m for m in project.mentions.find() if rng.random() < 0.3]
        how = rng.choice([confirm, reject, lambda mentions: retype(mentions, label())])
        entries.extend(project.mentions.correct(how(chosen)))

    steps = [
        *[bring, correct] * 3,
        lambda: entries and project.editor.undo(entries.pop()),
        lambda: project.remove(rng.choice("ab")),
        lambda: project.rules.add(
            Rule(rng.choice(["always", "never"]), label(), rng.choice(words))
        ),
        lambda: project.rules.remove(*list(project.rules)[:1]),
        lambda: project.types.rename(label(), f"T{rng.random()}"),
        lambda: project.types.active()[1:] and project.types.retire(label()),
        lambda: project.types.restore(rng.choice(list(project.types)).name),
        lambda: project.reshaping.merge(label(), label()),
        lambda: project.reshaping.redefine(label()),
        lambda: project.reshaping.undo(),
        lambda: add_version(project, rng.choice([b"", b"new"]), rng.choice([0.5, 0.75])),
        project.rollback,
    ]
    for _ in range(50):
        with suppress(CilnerError):
            rng.choice(steps)()
        project.mentions.update()
        active, expected = {t.name for t in project.types.active()}, []
        for stored in project.documents:
            said = stored.merged()
            expected += [(stored.id, *s.key, None) for s in said.spans if s.label in active]
            expected += [
                (stored.id, *guess.key, guess.score)
                for guess in next(project.predict([stored.text]))
                if not said.is_checked(guess)
                and Span(*guess.key) not in said.rejected
                and not any(s.label == guess.label and s.overlaps(guess) for s in said.spans)
            ]
        listed = [
            (m.document_id, m.start, m.end, m.label, m.score) for m in project.mentions.find()
        ]
        assert sorted(listed) == sorted(expected)
