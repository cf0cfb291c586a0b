"""`cilner doctor`."""

from typing import Annotated

from typer import Option, Typer

from cilner.cli.options import AsJson
from cilner.cli.output import show, show_json


def register(app: Typer) -> None:
    app.command()(doctor)


def doctor(
    lang: Annotated[
        str, Option(metavar="CODE", help="The language to name an encoder for.")
    ] = "en",
    as_json: AsJson = False,
) -> None:
    """Say which device will be used, and why."""
    from cilner.doctor import examine

    found = examine(lang=lang)
    if as_json:
        show_json(found.to_json())
        return
    show(f"Device: {found.summary}", "bold")
    show(f"Why: {found.reason}.")
    if found.remedy:
        show(f"Remedy: {found.remedy}", "yellow")
    for number, card in enumerate(found.cards):
        memory = f"{card.memory_mib:,} MiB" if card.memory_mib else "shared memory"
        show(
            f"Card {number}: {card.name}, {memory}, compute capability "
            f"{card.capability or 'unknown'}, driver for CUDA {card.driver or 'unknown'}."
        )
    show(f"Precision: {found.precision}. Batches: up to {found.pieces_a_batch:,} word pieces.")
    show(f"Encoder for a new project: {found.encoder}, {found.encoder_reason}.")
