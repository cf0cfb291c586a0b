"""The project's check, as a job for a helper process. No Qt here."""

from cilner.check import CheckReport
from cilner_desktop.state.desk import Desk


def check_project(desk: Desk) -> CheckReport:
    return desk.project.check(on_progress=desk.report)
