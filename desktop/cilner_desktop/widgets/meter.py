"""How far some long work has got."""

from collections.abc import Callable

from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from cilner import Progress
from cilner_desktop.widgets.basics import Line, button, column, duration, named, row


class Meter(QWidget):
    """Hidden while there is no work."""

    def __init__(self, on_cancel: Callable[[], object], *, compact: bool = False) -> None:
        super().__init__(visible=False)
        self.words = Line(role="muted" if compact else "")
        self._bar = named("Progress", QProgressBar(textVisible=False))
        self.cancel = button("Cancel", on_cancel, "quiet" if compact else "")
        if compact:
            self._bar.setFixedWidth(120)
            self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
            self.setLayout(row(self.words, self._bar, self.cancel))
        else:
            self.setLayout(row((column(self.words, self._bar), 1), self.cancel, spacing=16))

    def display(self, title: str, progress: Progress | None) -> None:
        self.setVisible(progress is not None)
        if progress is None:
            return
        words = ": ".join(filter(None, (title, progress.stage)))
        if progress.total:
            words += f", {progress.done / progress.total:.0%}"
        elif progress.done:
            words += f", {progress.done:,}"
        if progress.seconds_left and progress.seconds_left > 3:
            words += f", about {duration(progress.seconds_left)} left in this stage"
        self.words.setText(words)
        self._bar.setRange(0, progress.total or 0)
        self._bar.setValue(progress.done)
