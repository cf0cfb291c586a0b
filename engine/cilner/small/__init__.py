"""`export --small`: a student distilled from a version. Making one needs torch; running it, not."""

LEAST_AGREEMENT = 70.0
"""Under this, unless another figure is asked for, nothing is written."""
