"""Times the Entities page on a large project whose documents have all been predicted."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter, process_time, sleep

from PySide6.QtWidgets import QApplication, QComboBox

from cilner import CilnerError
from cilner_desktop.application import start_qt
from cilner_desktop.pages.entities import EntitiesPage
from cilner_desktop.window import Window

ROUNDS = 3


def time_entities(project: Path) -> dict[str, list[tuple[float, float]]]:
    """For each action, the milliseconds by the clock and of processor time until it is drawn."""
    start_qt()
    window, timings = Window(), defaultdict(list)
    window.resize(1280, 720)
    window.show()
    try:
        for _ in range(ROUNDS):
            for name, timing in _work_the_page(window, project):
                timings[name].append(timing)
    finally:
        window.quit()
    return dict(timings)


def _work_the_page(window: Window, project: Path) -> list[tuple[str, tuple[float, float]]]:
    window.open_project(project)
    if not (workspace := window.workspace):
        raise CilnerError(window.notice.text())
    session = workspace.session

    def timed(action: Callable[[], object]) -> tuple[float, float]:
        _wait_for(lambda: session.idle)
        clock, processor = perf_counter(), process_time()
        action()
        _wait_for(lambda: session.searches.idle and page().mentions.table.rows)
        return 1000 * (perf_counter() - clock), 1000 * (process_time() - processor)

    def page() -> EntitiesPage:
        assert isinstance(workspace.page, EntitiesPage)
        return workspace.page

    def search(words: str) -> None:
        page().search.setText(words)
        page().search.returnPressed.emit()

    def choose(box: QComboBox, index: int) -> Callable[[], object]:
        return partial(box.setCurrentIndex, index)

    opening = "open", timed(partial(workspace.turn_to, "Entities"))
    actions = (
        ("choose a type", choose(page().type, 0)),
        ("sort", choose(page().order, 1)),
        ("sort", choose(page().order, 0)),
        ("open a form", partial(page().forms.choose, 1)),
        ("search", partial(search, "a")),
        ("search", partial(search, "")),
        ("split by a column", choose(page().column, 1)),
        ("filter by a value", choose(page().value, 1)),
    )
    return [opening, *((name, timed(action)) for name, action in actions)]


def _wait_for(condition: Callable[[], object]) -> None:
    QApplication.processEvents()
    while not condition():
        sleep(0.002)
        QApplication.processEvents()
    QApplication.processEvents()
