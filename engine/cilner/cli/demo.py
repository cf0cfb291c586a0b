"""`cilner demo`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from cilner.cli.drift import show_drift
from cilner.cli.output import progress_bar, say, show, show_table, warn
from cilner.errors import CilnerError

SENTENCE = "Ashgrove Hospital gave Lena Forsberg 20 mg of prednisone before her flight to Dublin."


def register(app: Typer) -> None:
    app.command()(demo)


def demo(
    context: Context,
    project: Annotated[
        Path | None,
        Argument(metavar="[PROJECT]", help="A new folder. By default, one among your user data."),
    ] = None,
    no_window: Annotated[
        bool, Option("--no-window", help="Print the drift report, and open no window.")
    ] = False,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="Another encoder: a Hub name or a folder.")
    ] = None,
) -> None:
    """Run the whole job on a bundled sample."""
    from cilner.demo import run_demo, sample_folder

    folder = project or sample_folder()
    say(f"The sample is fictional and model-labelled. Its project: {folder}")
    say("The first run downloads an encoder. If the demo stops, run it again.")
    with progress_bar() as on_progress:
        result = run_demo(
            folder, encoder=encoder, on_progress=on_progress, on_step=lambda s: say(s, "bold")
        )
    window = None if no_window else _window_command(context)
    if window is None:
        show()
        show_drift(result.drift, sentences=1)
    for warning in result.drift.warnings:
        warn(warning)
    _show_in_spacy(result.export)
    say(f'\nTo mark a type of your own in it: cilner app "{result.project}"')
    if window is not None:
        try:
            with window.make_context("app", [str(result.project)], context.parent) as opening:
                window.invoke(opening)
        except CilnerError as error:
            show_drift(result.drift, sentences=1)
            warn(f"The window did not open. {error}")


def _show_in_spacy(export: Path) -> None:
    import spacy

    entities = spacy.load(export)(SENTENCE).ents
    show(f"\nnlp = spacy.load({str(export)!r})\nnlp({SENTENCE!r}).ents\n", "bold")
    rows = ((entity.text, entity.label_, f"{entity._.cilner_score:.2f}") for entity in entities)
    show_table(("entity", "type", "score"), rows, numbers=[2])


def _window_command(context: Context) -> Any:
    """The desktop's `app` command, where it could open a window."""
    if not (find_spec("PySide6") and _has_display()):
        return None
    return getattr(context.find_root().command, "commands", {}).get("app")


def _has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM", "").startswith(("offscreen", "minimal")):
        return False
    if sys.platform in ("win32", "darwin"):
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
