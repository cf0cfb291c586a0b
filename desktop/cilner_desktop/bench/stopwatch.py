"""Works the window as a person would, and times it. All times are in milliseconds."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from time import perf_counter, sleep

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cilner import CilnerError
from cilner.cli import say
from cilner_desktop.application import start_qt
from cilner_desktop.bench.material import SYLLABLES
from cilner_desktop.pages.annotate import AnnotatePage
from cilner_desktop.pages.importing import ImportDialog
from cilner_desktop.state.feed import Filter
from cilner_desktop.window import Window

PASSAGES = 30
SECONDS_BETWEEN_KEYS = 0.08
SECONDS_OF_TRAINING = 6
MOST_SECONDS_FOR_A_STAGE = 35
SEARCHES = [*("".join(SYLLABLES[n : n + 3]) for n in range(3)), "the", "new team", "é", "zzz"]


def open_editor(
    project: Path, on_shown: Callable[[], object] = lambda: None
) -> tuple[Window, AnnotatePage]:
    start_qt()
    window = Window()
    window.resize(1280, 720)
    window.show()
    window.open_project(project)
    page = window.workspace and window.workspace.turn_to("Annotate")
    if not isinstance(page, AnnotatePage):
        raise CilnerError(window.notice.text())
    QApplication.processEvents()
    on_shown()
    Stopwatch(page).wait_for(lambda: page.feed.current or page.feed.is_exhausted)
    return window, page


def time_window(project: Path, long_document: int, batch: Path) -> dict[str, list[float]]:
    window, page = open_editor(project)
    watch, session = Stopwatch(page), page.session
    try:
        say("Marking and searching.")
        for _ in range(PASSAGES):
            watch.work("")
        for words in SEARCHES:
            watch.open("search", Filter("all", words))
        watch.open("1 MB document: open", Filter("all", document_id=long_document))
        for _ in range(PASSAGES):
            watch.work("1 MB document: ")

        say("Marking during an import.")
        watch.open(None, Filter())
        dialog = ImportDialog(page, session, [batch])
        watch.wait_for(dialog.ok.isEnabled)
        with watch.stalls("stall during an import"):
            dialog.confirm()
            watch.work_until(lambda: not session.chores)

        say("Marking during an update.")
        updating = session.updating
        with watch.stalls("stall during an update"):
            updating.start(session.writes)
            watch.work_until(lambda: updating.losses or not updating.running)
            end = perf_counter() + SECONDS_OF_TRAINING
            watch.work_until(lambda: perf_counter() > end or not updating.running)
        if updating.problem:
            raise CilnerError(updating.problem)
        if not updating.losses:
            say("The update had not begun to train when its time was up.")
        updating.cancel()
        watch.wait_for(lambda: not updating.running)
    finally:
        window.quit()
    return dict(watch.timings)


class Stopwatch:
    def __init__(self, page: AnnotatePage) -> None:
        self._page = page
        self._stalls: list[float] | None = None
        self._turned = perf_counter()
        self._is_marking = cycle([True, False])
        self.timings: defaultdict[str, list[float]] = defaultdict(list)

    def wait_for(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._turn()
            sleep(0.001)
        self._turn()

    def open(self, name: str | None, wanted: Filter) -> None:
        feed = self._page.feed
        with self._timing(name):
            self._page.present(wanted)
            self.wait_for(lambda: feed.current or feed.is_exhausted)

    def work(self, prefix: str | None) -> None:
        """Marks a word, takes the mark off again in every other passage, and finishes."""
        feed = self._page.feed
        self._press(Qt.Key.Key_Right, None)
        self._press(Qt.Key.Key_2, prefix if prefix is None else f"{prefix}mark")
        if not next(self._is_marking):
            self._press(Qt.Key.Key_Delete, None)
        self._pause()
        with self._timing(prefix if prefix is None else f"{prefix}next passage"):
            QTest.keyClick(self._page.editor, Qt.Key.Key_Return)
            self.wait_for(lambda: feed.current or feed.is_exhausted)

    def work_until(self, condition: Callable[[], object]) -> None:
        deadline = perf_counter() + MOST_SECONDS_FOR_A_STAGE
        while not condition() and perf_counter() < deadline:
            self.work(None)

    @contextmanager
    def stalls(self, name: str) -> Iterator[None]:
        self._stalls, self._turned = self.timings[name], perf_counter()
        yield
        self._stalls = None

    def _press(self, key: Qt.Key, name: str | None) -> None:
        self._pause()
        with self._timing(name):
            QTest.keyClick(self._page.editor, key)
            self._turn()

    def _pause(self) -> None:
        end = perf_counter() + SECONDS_BETWEEN_KEYS
        self.wait_for(lambda: perf_counter() > end)

    @contextmanager
    def _timing(self, name: str | None) -> Iterator[None]:
        started = perf_counter()
        yield
        if name:
            self.timings[name].append(1000 * (perf_counter() - started))

    def _turn(self) -> None:
        """One turn of the event loop, which paints what has changed."""
        QApplication.processEvents()
        now = perf_counter()
        if self._stalls is not None:
            self._stalls.append(1000 * (now - self._turned))
        self._turned = now
