import json
from pathlib import Path

from PySide6.QtWidgets import QComboBox

from cilner_desktop.pages.importing import ImportDialog

CASES = Path(__file__).parents[1] / "formats" / "cases"


def previewed(analyst, path):
    analyst.drop(path)
    dialog = analyst.dialog(ImportDialog)
    analyst.settle()
    return dialog


def test_every_case_is_shown_and_imported_or_refused(analyst, project):
    analyst.open(project)
    for answer in CASES.glob("*.expected.json"):
        name = answer.name.split(".")[0]
        dialog = previewed(analyst, next(p for p in CASES.iterdir() if p.stem == name))
        expected = json.loads(answer.read_text("utf-8"))
        shown = [
            {"text": d.text, "spans": [[*s.key] for s in d.spans]} for d in dialog.documents.rows
        ]
        assert [each for each in shown if each["spans"]] == expected, name
        assert dialog.ok.isEnabled() == bool(expected)
        assert expected or "the address of a text" in dialog.preview.advice.text()
        if not expected:
            dialog.reject()
            continue
        analyst.confirm(dialog)
        analyst.settle()
        stored = [
            {"text": d.text, "spans": [[*s.key] for s in d.undisputed]} for d in project.dump()
        ]
        assert stored == expected, name
        project.remove(project.sources()[0].name)


def test_the_preview_names_the_columns_and_takes_others(analyst, project, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,ticket,text,a,b,kind\n1,T-7,Ann Lee ran off.,0,7,PER\n")
    analyst.open(project)
    dialog = previewed(analyst, path)
    assert "The text is in the column 'text', and the id in 'id'." in dialog.mapping.text()
    dialog.reading.mapping.setChecked(True)
    for name, value in {"id_column": "ticket", "start_column": "a", "end_column": "b"}.items():
        analyst.type(dialog.reading.controls[name], value)
    analyst.wait_for(lambda: "start 'a', end 'b', label 'kind'" in dialog.mapping.text())
    analyst.confirm(dialog)
    analyst.settle()
    assert [(d.id, d.spans[0].key) for d in project.dump()] == [("T-7", (0, 7, "PER"))]


def test_no_drop_down_is_clipped(analyst, project):
    analyst.open(project)
    dialog = previewed(analyst, CASES / "conll-bare-bio.conll")
    dialog.reading.mapping.setChecked(True)
    analyst.settle()
    boxes = dialog.findChildren(QComboBox)
    assert boxes and all(box.width() >= box.sizeHint().width() for box in boxes)
    assert dialog.width() <= analyst.window.width()


def test_a_remedy_leads_to_the_field_that_must_be_filled(analyst, project):
    analyst.open(project)
    dialog = previewed(analyst, CASES / "conll-bare-bio.conll")
    assert "--" not in dialog.preview.advice.text()
    analyst.remedy(dialog.preview, "Name their type")
    assert dialog.focusWidget() is dialog.reading.controls["label"]
    analyst.type(dialog.focusWidget(), "DRUG")
    analyst.confirm(dialog)
    analyst.settle()
    assert project.pending() == {"DRUG": 3}


def test_rows_that_nobody_opened_are_pointed_out_before_the_import(analyst, project):
    analyst.open(project)
    dialog = previewed(analyst, CASES / "doccano-unvisited-tail.jsonl")
    assert "Only the other 10 count as checked" in dialog.notes.text()
    analyst.remedy(dialog.notes, "Count them all")
    assert dialog.checked_for.text() == "PER"
    assert "They count as checked, as you said" in dialog.notes.text()
