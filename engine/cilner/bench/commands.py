"""`cilner bench`."""

from typer import Typer


def register(bench: Typer) -> None:
    pass
