"""`cilner export`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import cilner
from cilner.cli.options import AsJson, ProjectPath, VersionName
from cilner.cli.output import progress_bar, show, show_json, show_table, warn
from cilner.errors import InputError
from cilner.fast.report import USUAL_AGREEMENT
from cilner.small import LEAST_AGREEMENT


def register(app: Typer) -> None:
    app.command()(export)


def export(
    project: ProjectPath,
    folder: Annotated[
        Path, Argument(metavar="DIR", help="A new or empty folder, or an earlier export.")
    ],
    version: VersionName = None,
    wheel: Annotated[
        bool, Option("--wheel", help="Also put a package for pip install in DIR.")
    ] = False,
    fast: Annotated[
        bool,
        Option("--fast", help="Distil and quantise it on the project's text. It needs no torch."),
    ] = False,
    small: Annotated[
        bool,
        Option("--small", help="Teach a small model on the project's text. It needs no torch."),
    ] = False,
    student: Annotated[
        str | None,
        Option(metavar="NAME", help="The encoder under a small export. By default a MiniLM."),
    ] = None,
    agreement: Annotated[
        float | None,
        Option(
            metavar="F1",
            help=f"How well it must match the version. By default {USUAL_AGREEMENT:g} with --fast, "
            f"and {LEAST_AGREEMENT:g} with --small.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a self-contained spaCy pipeline, with a model card."""
    from cilner.export.reports import read_report
    from cilner.export.wheel import wheel_in
    from cilner.small.report import SmallReport

    if agreement is not None and not (fast or small):
        raise InputError(
            "--agreement is for a fast or small export. Add --fast or --small, or leave it out."
        )
    with cilner.Project(project) as opened, progress_bar() as on_progress:
        written = opened.export(
            folder,
            version=version,
            wheel=wheel,
            fast=fast,
            small=small,
            student=student,
            agreement=agreement,
            on_progress=on_progress,
        )
    report = read_report(written)
    if report and report.advice:
        warn(report.advice)
    if as_json:
        measured = {**asdict(report), "agreement": report.agreement} if report else {}
        show_json({"folder": str(written), **measured})
        return
    if isinstance(report, SmallReport):
        headings, rows = report.table()
        show_table(headings, rows, numbers=range(1, len(headings)))
        show()
    if report:
        show("\n".join(report.describe()) + "\n")
    show(f"Exported to {written}. To use it:\n")
    show(f"    import spacy\n    nlp = spacy.load({str(written)!r})")
    if wheel:
        path, package = wheel_in(written)
        show("\nOr, in any environment that has cilner:\n")
        show(f'    pip install "{path}"\n    nlp = spacy.load({package!r})')
