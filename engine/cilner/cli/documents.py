"""The commands that start a project and move documents in and out of it."""

import sys
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import cilner
from cilner.cli import options
from cilner.cli.options import AsJson, ProjectPath
from cilner.cli.output import progress_bar, say, show, show_json, show_table, warn
from cilner.text.plural import plural

if TYPE_CHECKING:
    from cilner.documents.importing import ImportReport
    from cilner.documents.sources import Removal
    from cilner.formats import Note, ReadOptions

PREVIEWED_MARKS = 10


def register(app: Typer) -> None:
    app.command()(init)
    app.command("import")(import_files)
    for command in (sources, remove, dump):
        app.command()(command)


def init(
    project: ProjectPath,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="A Hugging Face encoder's name, or its folder.")
    ] = None,
    adopt: Annotated[
        str | None,
        Option("--from", metavar="MODEL", help="A tagger, spaCy pipeline or export to start from."),
    ] = None,
    lang: Annotated[
        str | None, Option(metavar="CODE", help="The text's language, such as de. By default, en.")
    ] = None,
) -> None:
    """Start a new project."""
    from cilner.model.hub import choose_encoder, default_encoder

    created = cilner.Project.create(project, encoder=encoder, lang=lang, adopt=adopt)
    show(f"Started {project}, with the encoder {created.encoder}.")
    if not encoder and (default := choose_encoder(created.lang))[0] == created.encoder:
        say(f"That is {default[1]}. --encoder names another.")
    if first := created.versions.accepted:
        if not encoder and created.bundle().manifest.encoder_is_adopted:
            say(
                "That is the tagger's own, so added types will hardly slow prediction. On text "
                f"unlike its own, --encoder {default_encoder(created.lang)} may score a few "
                "points higher, at half the speed."
            )
        show(f"Version 1 is {adopt}. Its types: {', '.join(first.types)}.")
    say(f"Next: cilner import {project} FILE, or cilner app {project}")


@options.reads_marks
def import_files(
    project: ProjectPath,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Files or folders.")],
    checked_for: options.CheckedFor = None,
    test: Annotated[bool, Option("--test", help="Hold these documents out from training.")] = False,
    replace: Annotated[
        bool, Option("--replace", help="Withdraw what these paths brought before.")
    ] = False,
    preview: Annotated[
        bool, Option("--preview", help="Show how the files would be read, and store nothing.")
    ] = False,
    as_json: AsJson = False,
    *,
    how: "ReadOptions",
) -> None:
    """Add documents, and the types that they bring."""
    if preview:
        _show_preview(files, how, checked_for is not None, as_json)
        return
    notes: list[Note] = []
    with progress_bar() as on_progress:
        reports = cilner.Project(project).import_files(
            *files,
            checked_for=options.split_names(checked_for),
            test=test,
            replace=replace,
            options=how,
            on_note=notes.append,
            on_progress=on_progress,
        )
    if notes:
        say("\n".join(map(str, notes)))
    for report in reports:
        if not as_json:
            _show_import(report)
        for warning in report.warnings:
            warn(f"{Path(report.source).name}: {warning}")
    if as_json:
        show_json({"sources": [*map(asdict, reports)], "notes": [*map(asdict, notes)]})


def sources(project: ProjectPath, as_json: AsJson = False) -> None:
    """List what has been imported."""
    found = cilner.Project(project).sources()
    if as_json:
        show_json([asdict(source) for source in found])
    else:
        rows = ((s.name, s.documents, s.marks, s.changed_at) for s in found)
        show_table(("source", "documents", "marks", "changed"), rows, numbers=(1, 2))


def remove(
    project: ProjectPath,
    source: Annotated[
        str, Argument(help="A file that was imported, or a name from `cilner sources`.")
    ],
    erase: Annotated[
        bool,
        Option("--erase", help="Leave no copy of its text in the project, nor marks made on it."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Withdraw what one import or pull brought."""
    removal = cilner.Project(project).remove(source, erase=erase)
    if as_json:
        show_json(asdict(removal))
    else:
        show(f"Removed {removal.source}: {_describe_removal(removal)}.")
    for warning in removal.warnings:
        warn(warning)
    if removal.documents and not erase:
        say("Copies of the text stay in the project's folder until `cilner prune` erases them.")


def dump(
    project: ProjectPath,
    format: Annotated[
        str | None,
        Option(metavar="F", help="jsonl, conll, csv and more. By default the output's extension."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write here, not to standard output.")
    ] = None,
    compact: options.Compact = False,
) -> None:
    """Print every document with people's marks."""
    from cilner import formats
    from cilner.formats.rows import output_format

    format = format or (output_format(output, formats.WRITABLE) if output else "jsonl")
    documents, destination = cilner.Project(project).dump(), output or sys.stdout.buffer
    formats.write(documents, destination, format, lambda note: say(str(note)), compact=compact)


def _show_preview(files: list[Path], how: "ReadOptions", all_checked: bool, as_json: bool) -> None:
    from cilner import formats

    found = formats.preview(files, how, all_checked)
    if as_json:
        documents = [*map(formats.to_json, found.documents)]
        notes = [*map(asdict, found.notes)]
        show_json({"formats": found.formats, "documents": documents, "notes": notes})
        return
    show("\n".join([found.summary, *map(str, found.notes)]))
    marks = (
        (s.label, d.text[: s.start][-30:], d.text[s.start : s.end], d.text[s.end :][:30])
        for d in found.documents
        for s in d.spans
    )
    if rows := list(islice(marks, PREVIEWED_MARKS)):
        show_table(("type", "before", "mark", "after"), rows, numbers=(1,))


def _show_import(report: "ImportReport") -> None:
    name = Path(report.source).name
    if not report.stored and not report.replaced:
        cause = f"it repeats {report.same_as}" if report.same_as else "it holds nothing new"
        show(f"{name}: nothing changed, as {cause}.")
        return
    marks = plural(sum(report.marks.values()), "mark")
    show(
        f"{name}: {plural(report.documents, 'document')} with {marks} "
        f"({report.new_documents:,} new, of which {report.held_out:,} held out)."
    )
    show(f"  Checked for: {', '.join(report.checked_for) or 'no type'}.")
    if report.new_types:
        show(f"  New types: {', '.join(report.new_types)}.")
    if report.replaced:
        show(f"  Withdrawn: {_describe_removal(report.replaced)}.")


def _describe_removal(removal: "Removal") -> str:
    return f"{plural(removal.documents, 'document')} and {plural(removal.marks, 'mark')}"
