"""The import's jobs, which run in a helper process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cilner import formats
from cilner.documents import ImportReport
from cilner_desktop.state.context import JobContext


def preview_files(
    paths: Sequence[Path], options: formats.ReadOptions, all_checked: bool, context: JobContext
) -> formats.Preview:
    return formats.preview(paths, options, all_checked)


def import_files(
    paths: Sequence[Path], settings: dict[str, Any], context: JobContext
) -> tuple[list[ImportReport], list[formats.Note]]:
    notes: list[formats.Note] = []
    reports = context.project.import_files(
        *paths, **settings, on_note=notes.append, on_progress=context.report
    )
    return reports, notes
