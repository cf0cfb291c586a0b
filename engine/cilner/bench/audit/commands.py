"""`cilner bench audit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cilner.cli.options import AsJson, checked_output
from cilner.cli.output import progress_bar, show_records
from cilner.model.hub import ENGLISH_ENCODER


def audit(
    files: Annotated[list[Path], Argument(help="One corpus, with every entity marked.")],
    passages: Annotated[int, Option(min=2, help="How many each audit checks.")] = 100,
    draws: Annotated[int, Option(min=1, help="How many audits of each type.")] = 25,
    sentences: Annotated[int, Option(min=100, help="The most to read.")] = 8000,
    encoder: Annotated[str, Option(metavar="NAME", help="A Hub name or folder.")] = ENGLISH_ENCODER,
    keep: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Save the versions' predictions here, or reuse those saved.",
            callback=checked_output,
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, help="For the draws.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Compare simulated audits of rare types with the truth."""
    from cilner.bench.audit.predictions import Predicted, predict_corpus
    from cilner.bench.audit.run import simulate, tabulate

    with progress_bar() as on_progress:
        if keep and keep.exists():
            predicted = Predicted.read(keep)
        else:
            predicted = predict_corpus(files, sentences, encoder, on_progress)
            if keep:
                predicted.save(keep)
        trials = simulate(predicted, passages, draws, seed, on_progress)
    show_records(tabulate(trials), as_json)
