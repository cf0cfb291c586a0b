"""Looking after a project, as jobs for a helper process. No Qt here."""

from pathlib import Path

from cilner import Backup
from cilner_desktop.state.context import JobContext


def back_up(folder: Path, context: JobContext) -> Backup:
    return context.project.backup(folder, on_progress=context.report)
