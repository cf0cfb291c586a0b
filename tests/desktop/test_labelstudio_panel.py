"""The panel, driving the real command line against a stand-in for Label Studio."""

import httpx
import pytest

from cilner import Document
from cilner_desktop.labelstudio_panel import LabelStudioPanel
from labelstudio.fake_server import FakeServer
from labelstudio.payloads import config, mark

PATIENCE = 120_000


@pytest.fixture
def studio():
    with FakeServer(config("PER")) as fake:
        yield fake


@pytest.fixture
def panel(qtbot, project, monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY", "CILNER_BACKEND_AUTH"):
        monkeypatch.delenv(name, raising=False)
    shown = LabelStudioPanel(project)
    qtbot.addWidget(shown)
    shown.show()
    qtbot.waitUntil(lambda: not shown.is_busy, timeout=PATIENCE)
    yield shown
    shown.shutdown()


def test_connecting_pulling_pushing_and_serving(panel, qtbot, project, studio):
    def press(button):
        assert button.isVisible()
        button.click()
        qtbot.waitUntil(lambda: not panel.is_busy, timeout=PATIENCE)
        return panel.notice.text()

    studio.projects[1]["title"] = "<b>Notes</b>"
    studio.annotate(studio.add_task("Anna ran."), mark("Anna ran.", "Anna", "PER"), ago=600)
    project.types.add("DRUG")
    project.import_documents("notes", [Document("Take aspirin.")])
    connection, exchange, backend = panel.connection, panel.exchange, panel.backend
    assert not exchange.pull_button.isEnabled()

    connection.address.setText(studio.url)
    connection.token.setText(studio.legacy_token)
    press(connection.find_button)
    assert connection.projects.currentText() == "<b>Notes</b>"
    assert "Added to its labels: DRUG" in press(connection.connect_button)
    assert connection.token.text() == ""

    press(exchange.pull_button)
    assert exchange.checked_for.text() == "PER"
    with qtbot.waitSignal(panel.project_changed, timeout=PATIENCE):
        assert "Checked for PER: 1 annotation" in press(exchange.answer_button)
    assert project.pending() == {"PER": 1}
    assert exchange.train_button.isVisible()

    exchange.only.setCurrentIndex(exchange.only.findData("DRUG"))
    assert "for DRUG alone" in press(exchange.push_button)
    assert {"text": "Take aspirin.", "mark_only": "DRUG"} in [
        t["data"] for t in studio.tasks.values()
    ]

    backend.port.setValue(0)
    backend.toggle_button.click()
    qtbot.waitUntil(lambda: "Registered" in backend.log.toPlainText(), timeout=PATIENCE)
    url = studio.backends[0]["url"]
    assert backend.state.text() == f"Running at {url}"
    assert httpx.get(f"{url}/health").json()["status"] == "UP"
    backend.toggle_button.click()
    qtbot.waitUntil(lambda: backend.toggle_button.text() == "Start", timeout=PATIENCE)
    assert panel.notice.tone != "error"


def test_an_audit_goes_to_label_studio_and_comes_back(qtbot, trained, studio, cli, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.legacy_token)
    cli("labelstudio", "connect", trained, "--url", studio.url, "--use", 1)
    trained.import_documents("new", [Document(f"Anna ran {n} miles.") for n in range(4)])
    # Drawn here, so that the command's process need not load the model.
    trained.audit.draw(["PER"], 3)
    panel = LabelStudioPanel(trained)
    qtbot.addWidget(panel, before_close_func=LabelStudioPanel.shutdown)
    panel.show()
    qtbot.waitUntil(lambda: not panel.is_busy, timeout=PATIENCE)

    def press(button):
        assert button.isVisible()
        button.click()
        qtbot.waitUntil(lambda: not panel.is_busy, timeout=PATIENCE)
        return panel.notice.text()

    panel.exchange.audited.setCurrentIndex(panel.exchange.audited.findData("PER"))
    assert "Pushed 3 audit passages" in press(panel.exchange.audit_button)
    studio.annotate(next(iter(studio.tasks.values())))
    assert "1 of 3 passages checked" in press(panel.exchange.pull_button)


def test_a_backend_that_cannot_start_says_why(panel, qtbot, studio):
    panel.backend.port.setValue(int(studio.url.rpartition(":")[2]))
    panel.backend.toggle_button.click()
    qtbot.waitUntil(lambda: panel.backend.toggle_button.text() == "Start", timeout=PATIENCE)
    assert panel.notice.tone == "error"
    assert "Cannot listen" in panel.notice.text()
