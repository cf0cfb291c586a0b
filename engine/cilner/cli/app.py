"""Puts the commands together, and turns a user's mistakes into messages."""

import os
import sys
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.models import CommandInfo

from cilner.about import __version__
from cilner.cli import (
    auditing,
    demo,
    documents,
    entity_types,
    exporting,
    learning,
    machine,
    maintenance,
    mentions,
    output,
    predicting,
    rules,
)
from cilner.cli.output import say
from cilner.errors import Cancelled, CilnerError, DeviceMemoryError

INTERRUPTED = 130


class _Root(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        if output.forward_to:
            return super().invoke(ctx)
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, Cancelled):
            say("Cancelled. Nothing was left half-done.")
            raise typer.Exit(INTERRUPTED) from None
        except CilnerError as error:
            say(f"Error: {error}", style="red")
        except RuntimeError as error:
            from cilner.model.runtime.memory import is_out_of_memory

            if not is_out_of_memory(error):
                raise
            say(f"Error: {DeviceMemoryError()}", style="red")
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Python would complain when it flushes.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            place = error.filename or "Output"
            say(
                f"Error: {place}: {error.strerror or error}. Check the path and the disk.",
                style="red",
            )
        raise typer.Exit(1)


def assemble(wanted: str | None) -> typer.Typer:
    app = typer.Typer(
        name="cilner",
        cls=_Root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for module in (
        demo,
        documents,
        learning,
        auditing,
        predicting,
        mentions,
        exporting,
        maintenance,
        machine,
    ):
        module.register(app)
    # The demo ends by running a front end's command.
    if wanted != "demo" and (own := [c for c in app.registered_commands if _name(c) == wanted]):
        app.registered_commands = own
    else:
        _add_groups_and_front_ends(app)
    return app


def _name(command: CommandInfo) -> str:
    return command.name or getattr(command.callback, "__name__", "")


def _add_groups_and_front_ends(app: typer.Typer) -> None:
    from importlib.metadata import entry_points

    app.add_typer(entity_types.app, name="types")
    app.add_typer(rules.app, name="rules")
    bench = typer.Typer(help="Run the benchmarks.", no_args_is_help=True)
    app.add_typer(bench, name="bench")
    # The benchmarks build on this package as the front ends do, so they too are loaded by name.
    resolve_name("cilner.bench.commands:register")(bench)
    for front_end in entry_points(group="cilner.commands"):
        front_end.load()(app, bench)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"cilner {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the release."
        ),
    ] = False,
) -> None:
    """Add entity types to an NER model by marking only the new ones."""
