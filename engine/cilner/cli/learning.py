"""The commands that make versions, compare them, and choose between them."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import cilner
from cilner.cli.drift import show_drift
from cilner.cli.options import AsJson, Device, ProjectPath, checked_output, split_names
from cilner.cli.output import progress_bar, say, show, show_json, show_table, warn
from cilner.text.plural import plural
from cilner.train.methods import METHODS
from cilner.train.settings import either, parse_settings

if TYPE_CHECKING:
    from cilner.update.run import UpdateResult
    from cilner.versions.history import Version

Chosen = Annotated[str | None, Argument(metavar="[VERSION]", help="A version's number.")]
ChosenByOption = Annotated[
    str | None, Option("--version", metavar="N", help="The same as VERSION.")
]


def register(app: Typer) -> None:
    for command in (update, drift, versions, accept, rollback):
        app.command()(command)


def update(
    project: ProjectPath,
    method: Annotated[str, Option(metavar="M", help=f"{either(METHODS)}.")] = "default",
    memory: Annotated[
        str | None,
        Option(
            metavar="all|none|N",
            help="How much earlier marked text to read. The default reads all.",
        ),
    ] = None,
    relearn: Annotated[
        list[str] | None, Option(metavar="TYPE", help="Learn this type afresh from its marks.")
    ] = None,
    without: Annotated[
        list[str] | None,
        Option(metavar="PART", help="Switch off a part, such as relabel or distil."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change a setting, such as effort=0.5."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**63 - 1, help="The random seed.")] = 0,
    device: Device = None,
    accept: Annotated[
        bool, Option("--accept", help="Accept the result, whatever its drift.")
    ] = False,
    as_json: AsJson = False,
    as_child: Annotated[bool, Option("--as-child", hidden=True)] = False,
) -> None:
    """Learn what was marked since the accepted version."""
    opened = cilner.Project(project)
    types: list[str] = []
    for given in relearn or ():
        is_one = opened.types.find(given)
        types += [given] if is_one else opened.types.rejoin(split_names(given) or ())
    run = partial(
        opened.update,
        method=method,
        memory=memory,
        relearn=types,
        without=split_names(",".join(without or ())) or (),
        settings=parse_settings(settings or ()),
        seed=seed,
        device=device,
        accept=accept,
    )
    if as_child:
        result = run(on_progress=lambda report: show_json({"progress": asdict(report)}, None))
        show_json({"version": result.version.number}, None)
        return
    with progress_bar() as on_progress:
        result = run(on_progress=on_progress)
    if as_json:
        show_json(result.to_json())
    else:
        show_update(result)
    for warning in result.warnings:
        warn(warning)
    if not accept:
        say(f"Version {result.version.number} is a candidate. To use it: cilner accept {project}")


def drift(
    project: ProjectPath,
    html: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the report as a page.", callback=checked_output),
    ] = None,
    version: Annotated[
        str | None, Option(metavar="N", help="This version, not the newest.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="N", help="This version, not its parent.")
    ] = None,
    limit: Annotated[float, Option(min=0, max=100, help="The fall in F1 points to warn of.")] = 5,
    sentences: Annotated[int, Option(min=0, help="How many to show for each type and change.")] = 2,
    as_json: AsJson = False,
) -> None:
    """Show what the newest version did to the old types."""
    report = cilner.Project(project).drift(version, against=against, limit=limit / 100)
    if html:
        from cilner.drift.page import write_page

        write_page(report, html)
        say(f"Wrote {html}.")
    if as_json:
        show_json(report.to_json())
    else:
        show_drift(report, sentences)
    for warning in report.warnings:
        warn(warning)


def versions(project: ProjectPath, as_json: AsJson = False) -> None:
    """List the versions."""
    history = list(cilner.Project(project).versions)
    if as_json:
        show_json([version.to_json() for version in history])
        return
    show_table(
        ("version", "status", "parent", "made", "method", "types", "added"),
        (
            (
                v.number,
                v.status,
                v.parent,
                v.created_at,
                v.method,
                len(v.types),
                ", ".join(v.details["new_types"]),
            )
            for v in history
        ),
    )


def accept(project: ProjectPath, version: Chosen = None, option: ChosenByOption = None) -> None:
    """Put the newest version, or the named one, in use."""
    opened = cilner.Project(project)
    accepted = opened.accept(version or option)
    _show_in_use(accepted)
    for warning in opened.drift(accepted.number, audit=False).warnings:
        warn(warning)


def rollback(project: ProjectPath, version: Chosen = None, option: ChosenByOption = None) -> None:
    """Go back to the accepted version's parent, or to the named version."""
    _show_in_use(cilner.Project(project).rollback(version or option))


def show_update(result: "UpdateResult", sentences: int = 0) -> None:
    version, details = result.version, result.version.details
    learnt = ", ".join([*details["new_types"], *details["relearnt"]]) or "more of its types"
    show(
        f"Version {version.number} ({version.status}) learnt {learnt} from "
        f"{plural(details['documents'], 'document')}, with {result.replayed:,} replayed, "
        f"in {details['seconds']:.0f} s on {details['device']}.\n"
    )
    show_drift(result.drift, sentences)


def _show_in_use(version: "Version") -> None:
    show(f"Version {version.number} is accepted. Its types: {', '.join(version.types)}.")
