from PySide6.QtWidgets import QLabel

from cilner import Document
from cilner_desktop.pages.exporting import ExportDialog
from cilner_desktop.widgets.table import Table
from corpus import TRAVEL, sentences


def test_a_poor_small_export_is_refused_and_can_be_had_anyway(
    analyst, trained, tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr("cilner.small.encoder.ENGLISH_STUDENT", str(tiny_encoder))
    monkeypatch.setattr("cilner.small.training.EPOCHS", 0)
    monkeypatch.setattr("cilner.small.training.LEAST_STEPS", 1)
    trained.import_documents("unmarked", [Document(d.text) for d in sentences(TRAVEL, 50, [], 4)])
    page = analyst.open(trained, "Versions")
    analyst.click(page.export)
    dialog = analyst.dialog(ExportDialog)
    analyst.type(dialog.folder, str(tmp_path / "out"))
    dialog.kinds["small"].click()
    analyst.click(dialog.ok)
    analyst.wait_for(lambda: dialog.problem.tone == "error")
    assert "nothing was written" in dialog.problem.text() and "--" not in dialog.problem.text()
    assert not (tmp_path / "out").exists()

    analyst.remedy(dialog.problem, "Export It Anyway")
    analyst.wait_for(dialog.usage.isVisible)
    assert "often differs" in dialog.advice.text() and "MB" in dialog.done_notice.text()
    assert {row[0] for row in dialog.findChild(Table).rows} == {"PER", "LOC"}
    analyst.settle()
    lines = [own for own in dialog.findChildren(QLabel) if own.isVisible() and own.wordWrap()]
    assert all(own.height() >= own.heightForWidth(own.width()) for own in lines)
    analyst.click(dialog.ok)
    analyst.click(page.export)
    cells = [cell.text() for cell in analyst.dialog(ExportDialog).findChildren(QLabel)]
    assert cells.count("Not made yet") == 2 and "agreement 0.0 on " in str(cells)
