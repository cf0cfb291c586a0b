"""Remakes the pictures in docs/images from the bundled sample.

    python docs/make_screenshots.py [--project DEMO] [--every FOLDER]

It runs the demo first, unless --project names a folder in which `cilner demo` has finished; that
folder is copied, not changed. --every saves every screen in both themes to FOLDER instead, to look
over. QT_SCALE_FACTOR=2 draws them at 200%.
"""

import argparse
import csv
import os
import re
import shutil
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep

from PySide6.QtWidgets import QApplication, QDialog, QWidget

from cilner import Document, Project
from cilner.demo import run_demo
from cilner.rules import Rule
from cilner_desktop.application import start_qt
from cilner_desktop.pages.importing import ImportDialog
from cilner_desktop.pages.page import Page
from cilner_desktop.pages.rules import RuleDialog
from cilner_desktop.state.feed import Filter
from cilner_desktop.widgets.keys import show_keys
from cilner_desktop.window import Window

IMAGES = Path(__file__).parent / "images"
PUBLISHED = {
    "annotate-light": "annotate",
    "drift-0-light": "drift",
    "drift-3-dark": "map",
    "quality-light": "quality",
    "entities-light": "entities",
    "rule-light": "rule",
}
SYMPTOMS = ["sore throat", "fever", "rash", "dizziness", "headache", "cough", "nausea"]
# The answers to the audit: every drug in the sample's unmarked text.
DRUGS = re.compile(
    "penicillin|lamotrigine|amlodipine|montelukast|ramipril|ibuprofen|loperamide|zopiclone|"
    "furosemide|rosuvastatin|amitriptyline|pantoprazole|colchicine|iron(?= tablets)"
)
PASSAGES_AUDITED = 14


class Photographer:
    def __init__(self, every: Path | None) -> None:
        self.window = Window()
        self.window.resize(1280, 720)
        self.window.show()
        self._every = every

    def wait_for(self, condition: Callable[[], object], at_least: float = 0.2) -> None:
        end = monotonic() + at_least
        while monotonic() < end or not condition():
            QApplication.processEvents()
            sleep(0.05)

    def settle(self, at_least: float = 0.2) -> None:
        workspace = self.window.workspace
        for seconds in (at_least, 0.1):
            self.wait_for(lambda: not workspace or workspace.session.idle, seconds)

    def turn_to(self, title: str, subject: object = None) -> Page:
        page = self.window.workspace.turn_to(title, subject)
        self.settle()
        return page

    def shoot(self, name: str, widget: QWidget | None = None) -> None:
        self.settle()
        self.window.notice.hide()
        # The theme in use comes first, which saves a change of theme.
        for theme in sorted(("dark", "light"), key=lambda t: t != self.window.preferences.theme):
            published = PUBLISHED.get(f"{name}-{theme}")
            if not (self._every or published):
                continue
            if theme != self.window.preferences.theme:
                self.window.set_theme(theme)
            self.settle()
            image = (widget or self.window).grab().toImage()
            if self._every:
                image.save(str(self._every / f"{name}-{theme}.png"))
            else:
                image.save(str(IMAGES / f"{published}.png"), quality=0)

    def shoot_dialog(self, name: str) -> None:
        dialog = next(d for d in self.window.findChildren(QDialog) if d.isVisible())
        self.shoot(name, dialog)
        dialog.close()


def prepare(folder: Path, demo: Path | None) -> None:
    """The demo's project, with a next type to mark."""
    if demo:
        shutil.copytree(demo, folder)
    else:
        run_demo(folder, on_step=print)
    with Project(folder) as project:
        project.types.add("SYMPTOM", description="A patient's complaint", terms=SYMPTOMS)
        text = " ".join(d.text for d in project.documents.read(project.documents.find(limit=5)))
        note = Document(text, id="note-31", meta={"ward": "Outpatients"})
        project.import_documents("paragraph", [note])


def show_drift(camera: Photographer) -> None:
    drift = camera.turn_to("Drift")
    drift.comparison.display(drift.plot.chart.spots[0].subject())
    for index in range(drift.tabs.count()):
        drift.tabs.setCurrentIndex(index)
        camera.shoot(f"drift-{index}")


def show_annotating(camera: Photographer) -> None:
    page = camera.turn_to("Annotate", Filter("all", "headache"))
    paragraph = page.session.project.documents.find()[-1]
    for wanted in (Filter("all", "nausea"), Filter("all", "cough"), Filter(document_id=paragraph)):
        camera.settle(at_least=1)
        page.finish.click()
        page.present(wanted)
    camera.settle(at_least=1)
    editor = page.editor
    editor.marking.accept(next(item for item in editor.items if item.kind == "suggestion"))
    editor.pick(next(item for item in editor.items if item.kind == "suggestion"))
    camera.settle(at_least=1)
    camera.shoot("annotate")
    page.mark_every_occurrence()
    camera.shoot_dialog("occurrences")
    page.show_document()
    camera.shoot_dialog("whole-document")


def show_entities(camera: Photographer) -> None:
    page = camera.turn_to("Entities")
    page.type.setCurrentIndex(page.type.findData("DRUG"))
    camera.settle(at_least=1)
    guessed = (at for at, form in enumerate(page.forms.rows) if form.marked < form.mentions)
    page.forms.choose(next(guessed, 0))
    camera.shoot("entities")
    page.export.click()
    camera.shoot_dialog("mentions-export")
    RuleDialog(page, page.session, Rule("always", "SYMPTOM", "pain")).open()
    camera.shoot_dialog("rule")
    page.rules.click()
    camera.shoot_dialog("rules")


def show_audit(camera: Photographer) -> None:
    page = camera.turn_to("Quality", ["DRUG"])
    camera.shoot("quality-before")
    page.work.button.click()
    camera.settle()
    editor = page.passages.editor
    for number in count():
        drugs = list(DRUGS.finditer(editor.text))
        for drug in drugs:
            editor.marking.mark(*drug.span(), "DRUG")
        if not editor.text or (drugs and number >= PASSAGES_AUDITED):
            break
        page.passages.finish.click()
        camera.settle()
    camera.shoot("quality")


def show_the_rest(camera: Photographer, folder: Path) -> None:
    workspace = camera.window.workspace
    versions = camera.turn_to("Versions")
    versions.text.setPlainText("Dr Osei gave her 5 mg of diazepam in Leeds.")
    camera.wait_for(lambda: versions.right.view.items)
    for title in ("Versions", "Documents", "Types", "Review", "Update", "Check", "Label Studio"):
        camera.turn_to(title)
        camera.shoot(title.lower().replace(" ", "-"))
    camera.turn_to("Versions", "export")
    camera.shoot_dialog("export")
    types = camera.turn_to("Types", "add")
    camera.shoot_dialog("new-type")
    types.tabs.setCurrentIndex(1)
    types.ideas.button.click()
    camera.shoot("discover")
    workspace.session.check_for(["DRUG", "DOSE"])
    update = camera.turn_to("Update")
    update.tabs.setCurrentIndex(1)
    update.draw_curves()
    camera.shoot("curves")
    ImportDialog(workspace, workspace.session, [write_table(folder)]).open()
    camera.shoot_dialog("import")
    camera.window.new_project()
    camera.shoot_dialog("new-project")
    show_keys(camera.window)
    camera.shoot_dialog("keys")


def write_table(folder: Path) -> Path:
    path = folder.parent / "comments.csv"
    with Project(folder) as project, path.open("w", encoding="utf-8", newline="") as file:
        rows = ((f"c-{n}", "Pharmacy", d.text) for n, d in enumerate(project.dump(), 1))
        csv.writer(file).writerows([("comment_id", "forum", "body"), *rows])
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", type=Path)
    parser.add_argument("--every", type=Path)
    arguments = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with TemporaryDirectory() as scratch:
        os.environ["CILNER_HOME"] = scratch
        folder = Path(scratch) / "Sample"
        prepare(folder, arguments.project)
        if arguments.every:
            arguments.every.mkdir(parents=True, exist_ok=True)
        start_qt()
        camera = Photographer(arguments.every)
        camera.shoot("start")
        camera.window.open_project(folder)
        # The audit comes last, since nothing is suggested in the passages that it draws.
        for show in (show_drift, show_annotating, show_entities, show_audit):
            show(camera)
        if arguments.every:
            show_the_rest(camera, folder)
        camera.window.quit()


if __name__ == "__main__":
    main()
