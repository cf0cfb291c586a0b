import subprocess
import sys

from cilner import Document, Span
from cilner_desktop.state.journal import Edit, Journal, Step

TEXT = "Take aspirin or codeine"
ASPIRIN, CODEINE = Span(5, 12, "DRUG"), Span(16, 23, "DRUG")
MARK_AND_WAIT = """
import sys
from pathlib import Path
from PySide6.QtCore import QCoreApplication
from cilner_desktop.state.edits import Place
from cilner_desktop.state.marking import Marking
from cilner_desktop.state.session import Session

app = QCoreApplication([])
session = Session(Path(sys.argv[1]))
marking = Marking(session)
marking.open(Place(1, 0, 23))
marking.mark(5, 12, "DRUG")
marking.mark(16, 23, "DRUG")
session.edits.history.undo()
marking.finish()
print("marked", flush=True)
sys.stdin.read()
"""


def test_marking_goes_on_while_another_program_writes(analyst, project):
    page = analyst.annotate(project, TEXT)
    with project.transaction():
        analyst.press("Right", "Right", "1", "End", "1", "Ctrl+Z")
        assert [item.span for item in page.editor.items] == [ASPIRIN]
        analyst.press("Return", "PgUp")
        assert page.state.text() == "✓ Finished"
        assert project.documents[1].merged().spans == ()
    analyst.settle()
    saved = project.documents[1].merged()
    assert (saved.spans, saved.checked_for) == ((ASPIRIN,), {"DRUG"})


def test_a_window_killed_before_it_could_save_loses_nothing(analyst, project):
    project.types.add("DRUG")
    project.import_documents("notes", [Document(TEXT)])
    command = [sys.executable, "-c", MARK_AND_WAIT, project.path]
    with (
        project.transaction(),
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as window,
    ):
        assert window.stdout.readline().strip() == b"marked"
        window.kill()
    assert project.documents[1].merged().spans == ()
    analyst.open(project)
    saved = project.documents[1].merged()
    assert (saved.spans, saved.checked_for) == ((ASPIRIN,), {"DRUG"})


def test_recovery_repeats_no_saved_step_and_passes_over_a_torn_one(analyst, project):
    type_ids = {"DRUG": project.types.add("DRUG").id}
    project.import_documents("notes", [Document(TEXT)])
    journal, _ = Journal.claim(project)
    steps = [Step(n, (Edit(1, (span,)),), type_ids) for n, span in ((1, ASPIRIN), (2, CODEINE))]
    for step in steps:
        journal.append(step)
    journal.save(steps[0])
    journal.close()
    with next(project.path.glob("unsaved/*.jsonl")).open("a") as file:
        file.write("[3, [[1, [[0, 4")
    analyst.open(project)
    assert [entry.said.spans for entry in project.documents[1].entries] == [
        (),
        (ASPIRIN,),
        (CODEINE,),
    ]


def test_a_dead_helper_process_is_explained_and_replaced(real_analyst, project):
    analyst, heard = real_analyst, []
    analyst.open(project)
    # `sys.exit` ends the helper in the middle of a job, as running out of memory would.
    analyst.session.files.submit(sys.exit, on_error=heard.append)
    analyst.session.files.submit(bool, heard.append)
    analyst.settle()
    assert "background process stopped" in heard[0]
    assert heard[1] is True
