"""`cilner mentions`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import cilner
from cilner.cli import options
from cilner.cli.options import ProjectPath
from cilner.cli.output import progress_bar, say, warn
from cilner.errors import InputError
from cilner.progress import ignore_progress
from cilner.text.plural import plural


def register(app: Typer) -> None:
    app.command()(mentions)


def mentions(
    project: ProjectPath,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .xlsx, .jsonl or .parquet file. By default, standard output.",
            callback=options.checked_output,
        ),
    ] = None,
    format: Annotated[
        str | None, Option(metavar="F", help="csv, tsv, xlsx, jsonl, json or parquet.")
    ] = None,
    label: Annotated[str | None, Option("--type", metavar="TYPE", help="Only this type.")] = None,
    search: Annotated[str, Option(metavar="TEXT", help="Only mentions that hold this.")] = "",
    where: Annotated[
        str | None, Option(metavar="KEY=VALUE", help="Only documents with this in their meta.")
    ] = None,
    summary: Annotated[
        bool, Option("--summary", help="A row for each form, with its counts.")
    ] = False,
    by: Annotated[
        str | None, Option(metavar="KEY", help="Split the summary by this column of meta.")
    ] = None,
    device: options.Device = None,
) -> None:
    """List every mention in the project's documents."""
    from cilner.mentions import Query, write_mentions

    format = _choose_format(output, format)
    key, equals, value = (where or "").partition("=")
    if where is not None and not (key and equals):
        raise InputError(f"--where {where}: give a column and its value, as in region=north.")
    with cilner.Project(project) as opened, ExitStack() as bar:
        on_progress = bar.enter_context(progress_bar())
        if label is not None and opened.types[label].retired:
            raise InputError(f"--type {label}: it is retired, and has no mentions. Name another.")
        for column in filter(None, (by, key)):
            opened.mentions.require_column(column)
        if not opened.versions.accepted:
            warn("No version is accepted, so only people's marks and rules' matches are listed.")
        opened.mentions.update(device=device, on_progress=on_progress)
        if not output:
            bar.close()  # it would draw over the rows
        rows = write_mentions(
            opened.mentions,
            output or sys.stdout.buffer,
            Query(label, search, (key, value) if equals else None),
            summary=summary,
            by=by,
            format=format,
            on_note=lambda note: warn(str(note)),
            on_progress=on_progress if output else ignore_progress,
        )
    if output:
        say(f"Wrote {plural(rows, 'row')} to {output}.")


def _choose_format(output: Path | None, format: str | None) -> str | None:
    """Refuses a bad output now, as reading the documents may take long."""
    from cilner.formats import ROW_FORMATS, output_format

    if format is not None and format not in ROW_FORMATS:
        raise InputError(f"--format {format}: use one of {', '.join(ROW_FORMATS)}.")
    if output and not format:
        format = output_format(output, ROW_FORMATS)
    if output and not output.parent.is_dir():
        raise InputError(f"{output}: there is no folder {output.parent}. Make it, or name another.")
    if not output and format in ("xlsx", "parquet") and sys.stdout.isatty():
        raise InputError(f"--format {format} cannot be shown here. Name a file with --output.")
    return format
