"""What was measured of a fast or small export, as the pipeline's meta.json keeps it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cilner.fast.report import FastReport
from cilner.small.report import SmallReport as SmallReport

FAST_KEY, SMALL_KEY = "cilner_fast", "cilner_small"


def read_report(export: Path) -> FastReport | SmallReport | None:
    """None for a usual export."""
    return report_in(json.loads((export / "meta.json").read_bytes()))


def report_in(meta: Mapping[str, Any]) -> FastReport | SmallReport | None:
    if SMALL_KEY in meta:
        return SmallReport.from_json(meta[SMALL_KEY])
    return FastReport(**meta[FAST_KEY]) if FAST_KEY in meta else None
