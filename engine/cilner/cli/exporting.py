"""`cilner export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import cilner
from cilner.cli.options import ProjectPath, VersionName
from cilner.cli.output import progress_bar, show, warn
from cilner.errors import InputError
from cilner.fast.report import USUAL_AGREEMENT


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
    agreement: Annotated[
        float | None,
        Option(
            metavar="F1",
            help=f"How well a fast export must match the version. By default {USUAL_AGREEMENT:g}.",
        ),
    ] = None,
) -> None:
    """Write a self-contained spaCy pipeline, with a model card."""
    from cilner.export.fast import read_report
    from cilner.export.wheel import wheel_in

    if agreement is not None and not fast:
        raise InputError("--agreement is for a fast export. Add --fast, or leave it out.")
    with cilner.Project(project) as opened, progress_bar() as on_progress:
        written = opened.export(
            folder,
            version=version,
            wheel=wheel,
            fast=fast,
            agreement=USUAL_AGREEMENT if agreement is None else agreement,
            on_progress=on_progress,
        )
    if fast:
        report = read_report(written)
        show("\n".join(report.describe()) + "\n")
        if report.advice:
            warn(report.advice)
    show(f"Exported to {written}. To use it:\n")
    show(f"    import spacy\n    nlp = spacy.load({str(written)!r})")
    if wheel:
        path, package = wheel_in(written)
        show("\nOr, in any environment that has cilner:\n")
        show(f'    pip install "{path}"\n    nlp = spacy.load({package!r})')
