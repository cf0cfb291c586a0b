"""The commands that look after a project: check, backup and prune."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import cilner
from cilner.cli.options import AsJson, ProjectPath
from cilner.cli.output import progress_bar, say, show, show_json, warn

if TYPE_CHECKING:
    from cilner.check import CheckReport, Finding

CONTEXT_CHARACTERS = 30


def register(app: Typer) -> None:
    for command in (check, backup, prune):
        app.command()(command)


def check(
    project: ProjectPath,
    most: Annotated[
        int, Option(metavar="N", min=0, help="How many findings of a kind to show.")
    ] = 10,
    as_json: AsJson = False,
) -> None:
    """Look for damage, thin types, doubtful marks and leaks. Only damage is an error."""
    with cilner.Project(project) as opened, progress_bar() as on_progress:
        report = opened.check(on_progress=on_progress)
    if as_json:
        show_json(report.to_json())
    else:
        _show_report(report, most)
    if report.is_damaged:
        say(f"Error: {project} is damaged, as the report says.", style="red")
        raise Exit(1)


def backup(
    project: ProjectPath,
    folder: Annotated[
        Path | None,
        Argument(metavar="[DIR]", help="A new folder. By default a dated one beside the project."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Copy the project, even while it is in use. The copy opens like any project."""
    with cilner.Project(project) as opened, progress_bar() as on_progress:
        made = opened.backup(folder, on_progress=on_progress)
    if as_json:
        show_json({**asdict(made), "path": str(made.path)})
    else:
        show(f"Backed up to {made.path} ({_size(made.size_bytes)}).")
    for finding in made.damage:
        warn(f"The backup holds damage. {finding.message}")
    if made.damage:
        raise Exit(1)


def prune(
    project: ProjectPath,
    versions: Annotated[
        list[str] | None, Argument(metavar="[VERSION...]", help="Prune just these.")
    ] = None,
    keep: Annotated[
        int | None,
        Option(
            metavar="N",
            min=0,
            help="How many to keep beside the accepted version and the newest. By default 2.",
        ),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete the weights of old versions. Marks, history and drift reports stay."""
    with cilner.Project(project) as opened:
        result = opened.prune(*versions or (), keep=keep, dry_run=dry_run)
    if as_json:
        show_json(asdict(result))
        return
    if result.pruned:
        verb = "Would prune" if dry_run else "Pruned"
        show(f"{verb} {_numbers(result.pruned)}, which frees {_size(result.freed_bytes)}.")
    else:
        show("There is nothing to prune.")
    if result.kept:
        show(f"Kept: {_numbers(result.kept)}.")


def _show_report(report: "CheckReport", most: int) -> None:
    from cilner.check import TITLES

    for kind, count in report.counts.items():
        show(f"{TITLES[kind]}: {f'{count:,}' if count else 'none'}", "bold" if count else None)
        shown = report.of(kind)[: None if kind == "damage" else most]
        for finding in shown:
            show(_describe(finding))
        if count > len(shown) > 0:
            show(f"  … and {count - len(shown):,} more.")
    if len(report.counts) < len(TITLES):
        show("The marks were not looked at, as the database is damaged.")


def _describe(finding: "Finding") -> str:
    lines = [finding.message]
    if finding.place:
        before, after = finding.before[-CONTEXT_CHARACTERS:], finding.after[:CONTEXT_CHARACTERS]
        quote = f"{before}[{finding.words}]{after}"
        lines.append(f"document {finding.document_id}, {finding.start}-{finding.end}: {quote}")
    return "  " + "\n    ".join(" ".join(line.split()) for line in lines)


def _numbers(numbers: tuple[int, ...]) -> str:
    return f"version{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _size(size: int) -> str:
    return f"{size / 10**6:,.1f} MB"
