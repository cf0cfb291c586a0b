"""The spaCy component, and the pipeline that carries a version out of its project."""

from typing import TYPE_CHECKING

from cilner.lazy import lazy_exports

if TYPE_CHECKING:
    from cilner.export.reports import SmallReport as SmallReport, read_report as read_report
else:
    # spaCy imports this package for its entry point whenever anyone makes a pipeline.
    __getattr__ = lazy_exports(__name__, {"reports": ["SmallReport", "read_report"]})
