"""Exporting a version, and remembering what each kind of export measured."""

from pathlib import Path
from typing import Any

from cilner import Project
from cilner.export import read_report
from cilner_desktop.state.context import JobContext


def export(
    folder: Path, version: int, kind: str, settings: dict[str, Any], context: JobContext
) -> Path:
    """`kind` is "usual", "fast" or "small"."""
    project, fast, small = context.project, kind == "fast", kind == "small"
    folder = project.export(
        folder, version=version, fast=fast, small=small, **settings, on_progress=context.report
    )
    size = sum(p.stat().st_size for p in folder.rglob("*") if p.is_file() and p.suffix != ".whl")
    figures = [f"{size / 1e6:,.0f} MB"]
    if report := read_report(folder):
        ratio = report.words_a_second / max(report.source_words_a_second, 1)
        agreement = f"agreement {report.agreement:.1f} on {report.entities:,} entities"
        figures += [f"{ratio:.1f} times as fast", agreement]
    project.remember(f"export/{version}/{kind}", ", ".join(figures))
    return folder


def last_measured(project: Project, version: int, kind: str) -> str | None:
    figures: str | None = project.recall(f"export/{version}/{kind}")
    return figures
