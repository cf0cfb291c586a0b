"""The project's check, as a job for a helper process. No Qt here."""

from cilner.check import CheckReport
from cilner_desktop.state.context import JobContext


def check_project(context: JobContext) -> CheckReport:
    return context.project.check(on_progress=context.report)
