"""The flag and the comment on the passage that is on show."""

from dataclasses import replace

from PySide6.QtCore import QObject, Qt, Signal

from cilner.documents import Comment
from cilner_desktop.state.edits import Place
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import button, field
from cilner_desktop.widgets.keys import native

LONGEST_COMMENT = 2000


class CommentBar(QObject):
    """Its `flag` and `field` are for the page to place."""

    left = Signal()
    """The user has ended a comment with Enter."""

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._comments = {_place_of(comment): comment for comment in session.project.comments}
        self._shown = Comment(0, 0, 0)
        self.flag = button("Flag", self._toggle, tip=f"To find it again ({native('Ctrl+L')})")
        self.flag.setCheckable(True)
        self.flag.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.field = field("Comment", hint=f"Comment on this passage ({native('Ctrl+K')})")
        self.field.setMaxLength(LONGEST_COMMENT)
        self.field.textEdited.connect(self._write)
        # Queued, or the same Enter would go on to finish the passage.
        self.field.returnPressed.connect(self.left, Qt.ConnectionType.QueuedConnection)

    def comment_on(self, place: Place) -> Comment:
        for other, comment in self._comments.items():
            is_here = other.document_id == place.document_id
            if is_here and other.start < place.end and place.start < other.end:
                return comment
        return Comment(place.document_id, place.start, place.end)

    def open(self, place: Place | None) -> None:
        self._shown = self.comment_on(place or Place(0, 0, 0))
        self.field.setText(self._shown.text)
        self._show_flag()

    def _write(self, text: str) -> None:
        self._save(replace(self._shown, text=text.strip()))

    def _toggle(self) -> None:
        self._save(replace(self._shown, flagged=not self._shown.flagged))
        self._show_flag()

    def _show_flag(self) -> None:
        self.flag.setChecked(self._shown.flagged)
        self.flag.setText("Flagged" if self._shown.flagged else "Flag")

    def _save(self, comment: Comment) -> None:
        self._shown = self._comments[_place_of(comment)] = comment
        self._session.edits.save(lambda project: project.comments.save(comment))


def _place_of(comment: Comment) -> Place:
    return Place(comment.document_id, comment.start, comment.end)
