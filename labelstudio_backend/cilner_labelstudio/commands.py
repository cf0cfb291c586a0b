from typer import Typer


def register(app: Typer, bench: Typer) -> None:
    pass
