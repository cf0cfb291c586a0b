import gc
from time import sleep

import pytest
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from cilner import Document
from cilner_desktop import window as window_module
from cilner_desktop.state import marking
from cilner_desktop.state import session as session_module
from cilner_desktop.state.context import ModelCache
from cilner_desktop.state.feed import Filter
from cilner_desktop.state.hints import Hints
from cilner_desktop.state.jobs import in_thread

PATIENCE = 180_000
LEFT = Qt.MouseButton.LeftButton
NOTHING_HELD = Qt.KeyboardModifier.NoModifier


class HelperInThreads:
    """Stands in for a helper process, each of which would spend seconds importing torch."""

    def __init__(self, project, queues=1):
        self._cache = ModelCache(project)

    def runner(self, queue=0):
        return in_thread(self._cache)

    def close(self):
        pass

    rest = close


class Analyst:
    """Works the window with key and mouse events."""

    def __init__(self, window):
        self.window = window

    @property
    def session(self):
        return self.window.workspace.session

    def wait_for(self, condition):
        for _ in range(PATIENCE // 5):
            if found := condition():
                return found
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            sleep(0.005)
        raise AssertionError(f"Waited in vain. The window says: {self.window.notice.text()!r}")

    def settle(self):
        for _ in range(3):
            QApplication.processEvents()
            self.wait_for(lambda: self.session.idle)

    def open(self, project, title=None):
        self.window.open_project(project.path)
        self.settle()
        return self.turn_to(title) if title else None

    def annotate(self, project, *documents, types=("DRUG",)):
        """Opens the editor on the first of these texts or documents."""
        for name in types:
            project.types.add(name)
        documents = [Document(d) if isinstance(d, str) else d for d in documents]
        project.import_documents("notes", documents)
        page = self.open(project, "Annotate")
        page.present(Filter("all"))
        self.settle()
        return page

    def turn_to(self, title):
        sidebar = self.window.workspace.sidebar
        (item,) = sidebar.findItems(title, Qt.MatchFlag.MatchExactly)
        self.click(sidebar.viewport(), sidebar.visualItemRect(item).center())
        self.settle()
        return self.window.workspace.page

    def dialog(self, kind=QDialog):
        return self.wait_for(
            lambda: next((d for d in self.window.findChildren(kind) if d.isVisible()), None)
        )

    def confirm(self, dialog):
        self.wait_for(dialog.ok.isEnabled)
        self.click(dialog.ok)
        self.wait_for(lambda: not dialog.is_open or dialog.problem.text())
        if not dialog.is_open:
            self.window.activateWindow()
            self.wait_for(self.window.isActiveWindow)

    def click(self, widget, point=None, held=NOTHING_HELD):
        assert widget.isVisible() and widget.isEnabled()
        QTest.mouseClick(widget, LEFT, held, point or QPoint())

    def remedy(self, message, text):
        """Presses a button that came with a message."""
        QApplication.processEvents()
        self.click({button.text(): button for button in message.remedies.buttons}[text])
        self.settle()

    def click_row(self, table, row):
        self.click(table.viewport(), table.visualRect(table.model().index(row, 0)).center())

    def press(self, *keys):
        """Sends keys such as "Shift+Right" to the window, which passes them to the focus."""
        for key in keys:
            combination = QKeySequence(key)[0]
            handle = (QApplication.activeWindow() or self.window).windowHandle()
            QTest.keyClick(handle, combination.key(), combination.keyboardModifiers())

    def type(self, widget, text):
        widget.setFocus()
        widget.selectAll()
        QTest.keyClicks(widget, text)

    def drag(self, view, start, end, held=NOTHING_HELD):
        """From just inside one character to just inside the one before `end`."""
        first, last = view.typeset.boxes(start, start + 1)[0], view.typeset.boxes(end - 1, end)[0]
        inward = QPointF(1, 0)
        ends = (
            QPointF(first.left(), first.center().y()) + inward,
            QPointF(last.right(), last.center().y()) - inward,
        )
        press, release = ((point + view.origin).toPoint() for point in ends)
        QTest.mousePress(view.viewport(), LEFT, held, press)
        move = QMouseEvent(
            QEvent.Type.MouseMove, release, release, Qt.MouseButton.NoButton, LEFT, held
        )
        QApplication.sendEvent(view.viewport(), move)
        QTest.mouseRelease(view.viewport(), LEFT, held, release)

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(QPointF(9, 9), Qt.DropAction.CopyAction, data, LEFT, NOTHING_HELD)
            QApplication.sendEvent(self.window, event)


@pytest.fixture
def real_analyst(qtbot):
    """At a window with its real helper processes."""
    # As in the app, garbage is collected only in the window's thread.
    gc.disable()
    window = window_module.Window()
    window.resize(1280, 720)
    window.show()
    window.activateWindow()
    analyst = Analyst(window)
    analyst.wait_for(window.isActiveWindow)
    yield analyst
    window.quit()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(0)
    gc.enable()


@pytest.fixture
def analyst(monkeypatch, request):
    """At a window whose helpers are threads, and whose learner refits only when a test asks."""
    for module in (session_module, window_module):
        monkeypatch.setattr(module, "Helper", HelperInThreads)
    monkeypatch.setattr(Hints, "set_learning", lambda self, learning: None)
    monkeypatch.setattr(marking, "SECONDS_TO_NOTICE", 0)
    return request.getfixturevalue("real_analyst")
