"""`cilner bench field`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cilner.cli.options import AsJson, Device, checked_output, split_names
from cilner.cli.output import progress_bar, show_records
from cilner.model.hub import ENGLISH_ENCODER


def field(
    files: Annotated[list[Path], Argument(help="One corpus, with every entity marked.")],
    types: Annotated[
        str | None, Option(metavar="A,B", help="The new types. By default up to four rare ones.")
    ] = None,
    rounds: Annotated[int, Option(min=1, help="Rounds of marking and updating.")] = 4,
    passages: Annotated[int, Option(min=1, help="Passages checked in a round.")] = 200,
    seeds: Annotated[int, Option(min=1, help="How many runs, each with its own split.")] = 2,
    sentences: Annotated[int, Option(min=10, help="The most to take from the corpus.")] = 8000,
    encoder: Annotated[str, Option(metavar="NAME", help="A Hub name or folder.")] = ENGLISH_ENCODER,
    without: Annotated[
        str | None, Option(metavar="A,B", help="Parts of the default method to switch off.")
    ] = None,
    peer: Annotated[
        bool, Option("--peer", help="Also fine-tune a plain tagger on each round's marks.")
    ] = False,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the rounds, as .svg or .png.", callback=checked_output),
    ] = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Simulate an analyst who adds rare types in rounds, and score on untouched text."""
    from cilner.bench.field import report, simulation

    report.check_plot(plot)
    parts = split_names(without) or ()
    settings = simulation.Settings(encoder, rounds, passages, parts, peer, device)
    with progress_bar() as on_progress:
        new_types = split_names(types) or ()
        runs = list(simulation.run(files, sentences, new_types, seeds, settings, on_progress))
    show_records(report.tabulate(runs), as_json)
    if plot:
        report.draw(plot, files[0].name, runs)
