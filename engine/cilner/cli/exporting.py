"""`cilner export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import cilner
from cilner.cli.options import ProjectPath, VersionName
from cilner.cli.output import show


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
) -> None:
    """Write a self-contained spaCy pipeline, with a model card."""
    from cilner.export.wheel import wheel_in

    with cilner.Project(project) as opened:
        written = opened.export(folder, version=version, wheel=wheel)
    show(f"Exported to {written}. To use it:\n")
    show(f"    import spacy\n    nlp = spacy.load({str(written)!r})")
    if wheel:
        path, package = wheel_in(written)
        show("\nOr, in any environment that has cilner:\n")
        show(f'    pip install "{path}"\n    nlp = spacy.load({package!r})')
