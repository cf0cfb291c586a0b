"""The benchmarks behind the figures in the docs."""

from typing import TYPE_CHECKING

from cilner.bench.memory import peak_megabytes as peak_megabytes
from cilner.lazy import lazy_exports

if TYPE_CHECKING:
    from cilner.bench.mentions import make_predicted_project as make_predicted_project
else:
    __getattr__ = lazy_exports(__name__, {"mentions": ["make_predicted_project"]})
