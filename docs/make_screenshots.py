"""Remakes the pictures in docs/images from the bundled sample.

    python docs/make_screenshots.py [--project DEMO] [--every FOLDER]

It runs the demo first, unless --project names a folder in which `cilner demo` has finished; that
folder is copied, not changed. --every also saves every screen in both themes, to look over.
"""

import argparse
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep

from PySide6.QtWidgets import QApplication, QDialog, QWidget

from cilner import Document, Project, formats
from cilner.demo import run_demo
from cilner_desktop.application import start_qt
from cilner_desktop.pages.importing import ImportDialog
from cilner_desktop.state.feed import Filter
from cilner_desktop.window import Window
from cilner_desktop.workspace import PAGES

IMAGES = Path(__file__).parent / "images"
PUBLISHED = {"annotate-light": "annotate", "drift-0-light": "drift", "drift-3-dark": "map"}
SYMPTOMS = ["sore throat", "fever", "rash", "dizziness", "headache", "cough", "nausea"]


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
            sleep(0.01)

    def settle(self) -> None:
        workspace = self.window.workspace
        self.wait_for(lambda: not workspace or workspace.session.idle)

    def shoot(self, name: str, widget: QWidget | None = None) -> None:
        self.settle()
        self.window.notice.hide()
        for theme in ("dark", "light"):
            self.window.set_theme(theme)
            self.wait_for(lambda: True)
            image = (widget or self.window).grab().toImage()
            if self._every:
                image.save(str(self._every / f"{name}-{theme}.png"))
            if published := PUBLISHED.get(f"{name}-{theme}"):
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
        unmarked = project.documents.read(project.documents.find(limit=5))
        project.import_documents("paragraph", [Document(" ".join(d.text for d in unmarked))])


def tour(camera: Photographer, folder: Path, every: bool) -> None:
    camera.shoot("start")
    camera.window.open_project(folder)
    workspace = camera.window.workspace
    drift = workspace.turn_to("Drift")
    camera.settle()
    drift.comparison.display(drift.plot.chart.spots[0].subject())
    for index in range(drift.tabs.count()):
        drift.tabs.setCurrentIndex(index)
        camera.shoot(f"drift-{index}")

    annotate = workspace.turn_to("Annotate", Filter("all", "headache"))
    camera.settle()
    paragraph = workspace.session.project.documents.find()[-1]
    for wanted in (Filter("all", "nausea"), Filter("all", "cough"), Filter(document_id=paragraph)):
        camera.wait_for(lambda: True, at_least=1)
        annotate.finish.click()
        annotate.present(wanted)
        camera.settle()
    annotate.editor.pick(next(item for item in annotate.editor.items if item.kind == "suggestion"))
    annotate.editor.marking.accept(annotate.editor.picked)
    annotate.editor.pick(next(item for item in annotate.editor.items if item.kind == "suggestion"))
    camera.shoot("annotate")
    if every:
        tour_the_rest(camera, folder)


def tour_the_rest(camera: Photographer, folder: Path) -> None:
    workspace = camera.window.workspace
    workspace.page.mark_every_occurrence()
    camera.shoot_dialog("occurrences")
    workspace.turn_to("Versions").text.setPlainText("Dr Osei gave her 5 mg of diazepam in Leeds.")
    camera.wait_for(lambda: workspace.page.right.view.items)
    for title in PAGES.keys() - {"Annotate", "Drift"}:
        workspace.turn_to(title)
        camera.shoot(title.lower().replace(" ", "-"))
    workspace.turn_to("Versions", "export")
    camera.shoot_dialog("export")
    types = workspace.turn_to("Types", "add")
    camera.shoot_dialog("new-type")
    types.tabs.setCurrentIndex(1)
    types.ideas.button.click()
    camera.shoot("discover")
    workspace.session.check_for(["DRUG", "DOSE"])
    update = workspace.turn_to("Update")
    update.tabs.setCurrentIndex(1)
    update.draw_curves()
    camera.shoot("curves")
    ImportDialog(workspace, workspace.session, [dump(folder)]).open()
    camera.shoot_dialog("import")
    camera.window.new_project()
    camera.shoot_dialog("new-project")


def dump(folder: Path) -> Path:
    with Project(folder) as project:
        formats.write((d for d in project.dump() if d.spans), folder / "marked.jsonl", "jsonl")
    return folder / "marked.jsonl"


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
        tour(camera, folder, bool(arguments.every))
        camera.window.quit()


if __name__ == "__main__":
    main()
