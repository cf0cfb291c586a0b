"""From pending marks to a candidate: what to read, the plan, and the warm start."""

from cilner.train.methods import METHODS as METHODS, methods_of as methods_of
from cilner.update.readiness import THIN_MARKS as THIN_MARKS
