"""How good each type is on the whole corpus, from a few passages drawn with known chances.

`evidence`, `design` and `estimator` work on arrays, `frame` and `records` on the project, and
`audit` joins the two.
"""

from cilner.audit.audit import USUAL_PASSAGES as USUAL_PASSAGES, Audit, Release
from cilner.audit.curve import Curve
from cilner.audit.records import AuditPassage
from cilner.drift.estimates import AuditReport, Estimate

__all__ = ["Audit", "AuditPassage", "AuditReport", "Curve", "Estimate", "Release"]
