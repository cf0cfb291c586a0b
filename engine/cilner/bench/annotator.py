"""An annotator simulated from a fully labelled corpus."""

import random
from collections.abc import Sequence

from cilner.assist import Assistant
from cilner.data import Check, Document
from cilner.progress import OnProgress, Stage
from cilner.project import Project
from cilner.text.passages import split_passages

REFIT_EVERY = 10
EXPLORED_A_REFIT = 500


class Annotator:
    """Imports the text unmarked. It then marks what the corpus marks, and makes no mistakes."""

    def __init__(self, project: Project, gold: Sequence[Document], types: Sequence[str]) -> None:
        project.import_documents("text", (Document(d.text) for d in gold), checked_for=())
        self._project = project
        self._types = frozenset(types)
        self._gold = {document.text: document.undisputed for document in gold}
        self.passages = 0

    def mark(self, document_id: int, start: int, end: int) -> None:
        spans = self._gold[self._project.documents[document_id].text]
        marks = [span for span in spans if span.label in self._types and start <= span.start < end]
        checks = [Check(start, end, self._types)]
        self._project.editor.record(document_id, marks=marks, checks=checks)
        self.passages += 1

    def mark_at_random(self, count: int, rng: random.Random) -> None:
        """None of these is held out, so all of them teach. The queue has no such luck."""
        stored = (document for document in self._project.documents if not document.held_out)
        places = [(d.id, *ends) for d in stored for ends in split_passages(d.text)]
        with self._project.transaction():
            for place in rng.sample(places, min(count, len(places))):
                self.mark(*place)

    def mark_from_queue(self, assistant: Assistant, count: int, on_progress: OnProgress) -> None:
        stage, wanted = Stage(on_progress, "Marking from the queue", count), self.passages + count
        while self.passages < wanted:
            if assistant.refit().more_to_explore:
                assistant.explore(EXPLORED_A_REFIT)
            if not (passages := assistant.queue(min(REFIT_EVERY, wanted - self.passages))):
                return
            for passage in passages:
                self.mark(passage.document_id, passage.start, passage.end)
            stage.advance(len(passages))
