"""The commands that use a version: predict and evaluate."""

import sys
from itertools import tee
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

import cilner
from cilner.cli import options
from cilner.cli.options import AsJson, Nested, ProjectPath, VersionName
from cilner.cli.output import progress_bar, say, show, show_json, show_table, warn
from cilner.text.plural import plural


def register(app: Typer) -> None:
    for command in (predict, evaluate):
        app.command()(command)


def predict(
    project: ProjectPath,
    file: Annotated[Path | None, Argument(help="By default, standard input.")] = None,
    version: VersionName = None,
    nested: Nested = False,
    device: options.Device = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    text_column: options.TextColumn = None,
    split: options.Split = None,
) -> None:
    """Print one JSON line of entities for each document."""
    from cilner import formats

    tagger = cilner.Project(project).tagger(version, device=device)
    how = options.read_options(format, encoding, text_column, split=split, texts_only=True)
    if file is None or str(file) == "-":
        if sys.stdin.isatty():
            say("Type a document on each line, then end the input with Ctrl-D (Ctrl-Z on Windows).")
        source = formats.read_stream(sys.stdin.buffer, "standard input", how, lambda n: say(str(n)))
    else:
        source = formats.read(file, how, lambda note: say(str(note)))
    documents, texts = tee(source)
    found = tagger.predict((document.text for document in texts), nested=nested)
    for document, spans in zip(documents, found, strict=True):
        predicted = cilner.Document(document.text, tuple(spans), id=document.id, meta=document.meta)
        show_json(formats.to_json(predicted), indent=None)


def evaluate(
    project: ProjectPath,
    file: Annotated[Path | None, Argument(help="By default, the held-out documents.")] = None,
    version: VersionName = None,
    checked_for: options.CheckedFor = None,
    nested: Nested = False,
    format: options.Format = None,
    encoding: options.Encoding = None,
    tag_names: options.TagNames = None,
    as_json: AsJson = False,
) -> None:
    """Print precision, recall and F1 for each type."""
    from cilner.drift.wording import points

    with progress_bar() as on_progress:
        result = cilner.Project(project).evaluate(
            *([file] if file else []),
            version=version,
            checked_for=options.split_names(checked_for),
            nested=nested,
            options=options.read_options(format, encoding, tag_names=tag_names),
            on_note=lambda note: say(str(note)),
            on_progress=on_progress,
        )
    if as_json:
        show_json(result.to_json())
    else:
        show(f"Version {result.version} on {plural(result.documents, 'document')}.", "bold")
        rows = [
            (
                label,
                points(counts.precision),
                points(counts.recall),
                points(counts.f1),
                counts.marks,
            )
            for label, counts in [*result.types.items(), ("micro", result.micro)]
        ]
        show_table(
            ("type", "precision", "recall", "F1", "marks"),
            [*rows, ("macro", None, None, points(result.macro_f1), None)],
            numbers=range(1, 5),
        )
        if result.not_measured:
            show(f"Not measured: {', '.join(result.not_measured)}.")
    if result.unknown:
        warn(f"Left out, as the version has not learnt them: {', '.join(result.unknown)}.")
