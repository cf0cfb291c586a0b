"""Looking a project over: damage, thin types, doubtful marks and leaks. It loads no model."""

from cilner.check.findings import TITLES, CheckReport, Finding, Kind
from cilner.check.survey import check_project

__all__ = ["TITLES", "CheckReport", "Finding", "Kind", "check_project"]
