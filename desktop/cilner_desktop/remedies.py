"""What the window does for the remedies that the engine's messages name."""

from functools import partial
from typing import TYPE_CHECKING

from cilner.messages import Remedy
from cilner_desktop.pages.importing import choose_files
from cilner_desktop.pages.type_dialogs import undo_type_change
from cilner_desktop.pages.upkeep import BackupDialog, PruneDialog
from cilner_desktop.state.feed import Filter
from cilner_desktop.widgets.basics import Action, one_line, titled

if TYPE_CHECKING:
    from cilner_desktop.workspace import Workspace

PAGES_OF_COMMANDS = {
    "accept": "Versions",
    "rollback": "Versions",
    "versions": "Versions",
    "drift": "Drift",
    "check": "Check",
    "remove": "Documents",
    "labelstudio": "Label Studio",
}


def action_for(workspace: "Workspace", remedy: Remedy) -> Action | None:
    """A button's text and its work, or None where the window has no counterpart of a command."""
    session, options, turn_to = workspace.session, remedy.options, workspace.turn_to
    types = [name for name in options.get("types", ()) if name in session.colours]
    match [*remedy.command.split(), *remedy.arguments]:
        case ["annotate"]:
            # The button names the types, since pressing it ticks them.
            work = partial(_annotate, workspace, types, Filter(options.get("scope", "useful")))
            return f"Annotate {one_line(', '.join(types), 40)}".strip(), work
        case [("audit" | "mentions" | "update") as command, *_]:
            text, title, subject = {
                "audit": ("Check Quality", "Quality", types or None),
                "mentions": (titled(remedy), "Entities", options.get("type")),
                "update": (titled(remedy), "Update", dict(options) or None),
            }[command]
            return text, partial(turn_to, title, subject)
        case ["import", *_]:
            return "Import Files…", partial(choose_files, workspace, session)
        case ["export", *_]:
            return "Export…", partial(turn_to, "Versions", "export")
        case ["backup", *_]:
            return "Back Up…", lambda: BackupDialog(workspace, session).open()
        case ["prune", *_]:
            return "Prune…", lambda: PruneDialog(workspace, session).open()
        case ["types", verb, *names]:
            return _change_type(workspace, remedy, verb, names)
        case [command, *_] if page := PAGES_OF_COMMANDS.get(command):
            return f"Go to {page}", partial(turn_to, page)
    return None


def _change_type(workspace: "Workspace", remedy: Remedy, verb: str, names: list[str]) -> Action:
    session = workspace.session
    match verb, names:
        case "undo", _:
            return "Undo…", partial(undo_type_change, workspace, session, *names)
        case "restore", [name]:
            return f"Restore {name}", partial(session.change, lambda p: p.types.restore(name))
        case "edit", [name] if parent := remedy.options.get("parent"):
            edit = partial(session.change, lambda p: p.types.edit(name, parent=parent))
            return f"Make {name} a Kind of {parent}", edit
    return "Go to Types", partial(workspace.turn_to, "Types")


def _annotate(workspace: "Workspace", types: list[str], passages: Filter) -> None:
    if types:
        workspace.session.check_for(types)
    workspace.turn_to("Annotate", passages)
