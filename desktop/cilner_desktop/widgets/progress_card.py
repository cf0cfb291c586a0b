"""The editor's card of progress: passages done, and what an update and a score still need."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from cilner.text import plural
from cilner.update import THIN_MARKS
from cilner_desktop.state.session import Session
from cilner_desktop.state.tally import Tally, count, describe_lack
from cilner_desktop.widgets.basics import card, column, label, named, one_line, tooltip

MILLISECONDS_BETWEEN_COUNTS = 500
HOW_TO_SCORE = (
    "Scores rest on text that is never trained on. Finish some under the filter Held out, "
    "or use Check Quality after the update."
)


class ProgressCard(QWidget):
    counted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.tally = Tally()
        self.done = label(role="heading")
        self._bar = named("Marks towards an update", QProgressBar(textVisible=False))
        self.to_learn, self.to_score = label(wrap=True), label(role="muted", wrap=True)
        self.to_score.setToolTip(tooltip(HOW_TO_SCORE))
        self.setLayout(column(card(self.done, self._bar, self.to_learn, self.to_score, spacing=6)))
        self._soon = QTimer(self, singleShot=True, interval=MILLISECONDS_BETWEEN_COUNTS)
        self._soon.timeout.connect(self.recount)
        session.edits.saved.connect(lambda: self._soon.isActive() or self._soon.start())

    def recount(self) -> None:
        session, types = self._session, self._session.checking_for
        learnt = {t.name for t in session.active_types if session.is_learnt(t)}
        self.setVisible(bool(types))
        session.reports.submit(
            lambda context: count(context.project, types, learnt) if types else Tally(),
            self._show,
            # A type may be renamed meanwhile, and then the page asks again.
            on_error=lambda _: None,
            replaces=self,
        )

    def _show(self, tally: Tally) -> None:
        self.tally = tally
        self.done.setText(f"{plural(tally.passages, 'passage')} finished")
        wanted = THIN_MARKS * max(len(tally.marks), 1)
        self._bar.setRange(0, wanted)
        self._bar.setValue(wanted - sum(tally.to_learn.values()))
        self.to_learn.setText(
            one_line(f"To update: {describe_lack(tally.to_learn, 'mark')}.", 120)
            if tally.to_learn
            else "✓ Enough marks to update."
        )
        self.to_score.setText(
            one_line(f"To score: {describe_lack(tally.to_score, 'held-out mark')}.", 120)
            if tally.to_score
            else "✓ Enough held-out marks to score."
        )
        self.counted.emit()
