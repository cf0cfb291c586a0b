"""The Label Studio panel, as a page."""

from cilner_desktop.labelstudio_panel import LabelStudioPanel
from cilner_desktop.pages.page import Page
from cilner_desktop.state.session import Session


class LabelStudioPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.panel = LabelStudioPanel(session.project, self)
        self.panel.project_changed.connect(session.refresh)
        about = "Bring in a team's annotations, and send them the model's predictions."
        self.arrange("Label Studio", about, (self.panel, 1))

    def shutdown(self) -> None:
        self.panel.shutdown()
