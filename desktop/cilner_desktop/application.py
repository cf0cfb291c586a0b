"""Starting Qt, and what must be true of the whole process."""

import gc
import logging
import signal
import sys
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QMessageLogContext, QObject, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from cilner import user_folder
from cilner_desktop.state.jobs import explain
from cilner_desktop.window import Window

MILLISECONDS_BETWEEN_COLLECTIONS = 500
SECONDS_A_THREAD_MAY_HOLD_PYTHON = 0.0005

log = logging.getLogger("cilner_desktop")


def start_qt() -> QApplication:
    app = QApplication.instance()
    if not isinstance(app, QApplication):
        app = QApplication(["cilner"])
    qInstallMessageHandler(_log_from_qt)
    app.setApplicationName("cilner")
    app.setDesktopFileName("cilner")
    if sys.platform != "darwin" and app.font().pointSizeF() < 10:
        font = app.font()
        font.setPointSizeF(10)
        app.setFont(font)
    # Each call into Qt gives Python's lock away, and by default waits 5 ms to have it back.
    sys.setswitchinterval(SECONDS_A_THREAD_MAY_HOLD_PYTHON)
    collect_garbage_in_this_thread(app)
    return app


def collect_garbage_in_this_thread(owner: QObject) -> None:
    """Left to itself Python collects in any thread, and a widget destroyed there is a crash."""

    def collect() -> None:
        due = [n > limit for n, limit in zip(gc.get_count(), gc.get_threshold(), strict=True)]
        if due[0]:
            gc.collect(2 if due[2] else 1 if due[1] else 0)

    gc.disable()
    # The modules' own objects are no garbage, and looking through them takes a tenth of a second.
    gc.freeze()
    timer = QTimer(owner, interval=MILLISECONDS_BETWEEN_COLLECTIONS)
    timer.timeout.connect(collect)
    timer.start()


def run(project: Path | None) -> int:
    _start_log()
    app = start_qt()
    window = Window()
    sys.excepthook = lambda kind, error, trace: window.announce("error", explain(error))
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: QTimer.singleShot(0, window.quit))
    window.show()
    if project:
        window.open_project(project)
    return app.exec()


def _log_from_qt(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
    """Qt's warnings are of no use in a user's terminal."""
    is_grave = kind in (QtMsgType.QtCriticalMsg, QtMsgType.QtFatalMsg)
    log.log(logging.ERROR if is_grave else logging.INFO, "Qt: %s", message)


def _start_log() -> None:
    with suppress(OSError):
        folder = user_folder("log")
        folder.mkdir(parents=True, exist_ok=True)
        file = RotatingFileHandler(
            folder / "desktop.log", maxBytes=1_000_000, backupCount=1, encoding="utf-8"
        )
        file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        log.addHandler(file)
        log.setLevel(logging.INFO)
