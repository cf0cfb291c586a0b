"""`cilner types`, and its sub-commands."""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option, Typer

import cilner
from cilner.cli.groups import ProjectFirst
from cilner.cli.options import AsJson, ProjectPath, split_names
from cilner.cli.output import show, show_json, show_table, warn
from cilner.messages import Remedy
from cilner.text.plural import plural

app = Typer(
    cls=ProjectFirst,
    help="List a project's entity types, or change them.",
    no_args_is_help=True,
    subcommand_metavar="PROJECT [COMMAND [ARGS]...]",
)

Name = Annotated[str, Argument(help="The type's name.")]
Description = Annotated[str | None, Option(help="What counts as one.")]
Colour = Annotated[str | None, Option("--colour", "--color", metavar="#RRGGBB", help="Its colour.")]
Hotkey = Annotated[str | None, Option(metavar="KEY", help="Its key in the editor.")]
Terms = Annotated[str | None, Option(metavar="A,B", help="Examples, for the editor to suggest.")]
Parent = Annotated[str | None, Option(metavar="TYPE", help="The type that it is a kind of.")]


@app.command("list")
def list_types(project: ProjectPath, as_json: AsJson = False) -> None:
    """List the types."""
    opened = cilner.Project(project)
    marks, pending = opened.documents.count_marks(), opened.pending()
    listing = [
        asdict(t)
        | {
            "marks": marks.get(t.name, 0),
            "pending": pending.get(t.name, 0),
            "learnt": not t.retired and opened.versions.has_learnt(t),
        }
        for t in opened.types
    ]
    if as_json:
        show_json(listing)
        return
    for line in listing:
        line["state"] = _state(line)
    columns = ("name", "state", "marks", "pending", "hotkey", "colour", "parent", "description")
    show_table(columns, ([line[column] for column in columns] for line in listing), numbers=(2, 3))


def _state(line: dict[str, Any]) -> str:
    if line["retired"]:
        return f"merged into {line['merged_into']}" if line["merged_into"] else "retired"
    return "learnt" if line["learnt"] else "to learn afresh" if line["redefined"] else "new"


@app.command()
def add(
    project: ProjectPath,
    name: Name,
    description: Description = None,
    colour: Colour = None,
    hotkey: Hotkey = None,
    terms: Terms = None,
    parent: Parent = None,
) -> None:
    """Add a type."""
    added = cilner.Project(project).types.add(
        name,
        description=description or "",
        colour=colour,
        hotkey=hotkey,
        terms=split_names(terms) or (),
        parent=parent,
    )
    show(f"Added {added.name}.")


@app.command()
def edit(
    project: ProjectPath,
    name: Name,
    description: Description = None,
    colour: Colour = None,
    hotkey: Hotkey = None,
    terms: Terms = None,
    parent: Parent = None,
) -> None:
    """Change a type's description, colour, hotkey, terms or parent."""
    edited = cilner.Project(project).types.edit(
        name,
        description=description,
        colour=colour,
        hotkey=hotkey,
        terms=split_names(terms),
        parent=parent,
    )
    show(f"Changed {edited.name}.")


@app.command()
def rename(project: ProjectPath, name: Name, new_name: str) -> None:
    """Rename a type, in its marks and in every version's predictions."""
    show(f"Renamed {name} to {cilner.Project(project).types.rename(name, new_name).name}.")


@app.command()
def retire(project: ProjectPath, name: Name) -> None:
    """Take a type out of predictions and training. Its marks stay."""
    show(f"Retired {cilner.Project(project).types.retire(name).name}.")


@app.command()
def restore(project: ProjectPath, name: Name) -> None:
    """Bring a retired type back."""
    types = cilner.Project(project).types
    merged_into = types[name].merged_into
    show(f"Restored {types.restore(name).name}.")
    if merged_into:
        undoing = Remedy("undo the merge", "types undo", arguments=[name])
        warn(f"Its marks stay with {merged_into}. To give them back, {undoing}.")


@app.command()
def redefine(project: ProjectPath, name: Name, description: Description = None) -> None:
    """Say that a type's meaning has changed. Its marks stay, and its checks are withdrawn."""
    redefined = cilner.Project(project).reshaping.redefine(name, description)
    show(
        f"Redefined {redefined.name}. Check its passages again in the window, or import its files "
        "with --replace --checked-for. It answers as before until then, and is then learnt afresh."
    )


@app.command()
def merge(
    project: ProjectPath,
    name: Name,
    into: Annotated[str, Argument(help="The type that takes its marks.")],
    synonym: Annotated[
        bool,
        Option("--synonym", help="The two names meant the same, so a check for either stays."),
    ] = False,
) -> None:
    """Give a type's marks to another type, and retire it."""
    merged = cilner.Project(project).reshaping.merge(name, into, synonym=synonym)
    show(f"Merged {name} into {merged.name}, which the next update learns afresh.")


@app.command()
def split(
    project: ProjectPath,
    name: Name,
    kinds: Annotated[list[str], Argument(metavar="KIND...", help="The new types' names.")],
) -> None:
    """Add types that are kinds of this one, and send its marks back to be sorted."""
    added = cilner.Project(project).reshaping.split(name, kinds)
    show(f"Split {name} into {', '.join(t.name for t in added)}. Sort its marks in the window.")


@app.command()
def undo(
    project: ProjectPath,
    name: Annotated[str | None, Argument(help="Undo the last change to this type.")] = None,
) -> None:
    """Take back the last merge, split or redefinition."""
    undone = cilner.Project(project).reshaping.undo(name)
    show(f"Undid {undone.title}.")
    if undone.marks_since and undone.verb != "split":
        warn(
            f"{plural(undone.marks_since, 'mark')} of {undone.types[-1]} came after it, and may "
            "follow the meaning that was undone. Look them over in the window."
        )
