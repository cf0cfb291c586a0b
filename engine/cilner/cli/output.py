"""Results go to standard output; progress and warnings to standard error. Text is never markup."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Any

from cilner.messages import Message
from cilner.progress import OnProgress, Progress

if TYPE_CHECKING:
    from rich.console import Console

SECONDS_BETWEEN_LOG_LINES = 15
_CONTROL_CHARACTERS = dict.fromkeys({*range(32), *range(127, 160)} - {ord("\n")}, " ")

forward_to: Callable[[Any], None] | None = None
"""Set in a child process, whose parent takes the JSON results, warnings, remarks and progress."""


def show(message: str = "", style: str | None = None) -> None:
    """Prints a result."""
    _console(stderr=False).print(_printable(message), style=style, soft_wrap=True)


def say(message: str, style: str | None = None) -> None:
    """Prints a remark that is no part of the result."""
    if forward_to:
        forward_to(Progress(message))
    else:
        _console(stderr=True).print(_printable(message), style=style, soft_wrap=True)


def warn(message: str) -> None:
    if forward_to:
        forward_to(Message(message))
    else:
        say(f"Warning: {message}", style="yellow")


def show_json(value: Any, indent: int | None = 2) -> None:
    """Always UTF-8, whatever the console's code page."""
    if forward_to:
        forward_to(value)
        return
    sys.stdout.flush()
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
    sys.stdout.buffer.flush()


def show_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], numbers: Iterable[int] = ()
) -> None:
    """`numbers` are the indices of the columns to align on the right."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    right = set(numbers)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(_printable("" if cell is None else str(cell)) for cell in row))
    _console(stderr=False).print(table)


def show_records(records: Iterable[dict[str, Any]], as_json: bool) -> None:
    """As JSON, or as a table with a column for each key."""
    rows = list(records)
    if as_json:
        show_json(rows)
    else:
        columns = list(dict.fromkeys(column for row in rows for column in row))
        cells = ([row.get(column) for column in columns] for row in rows)
        show_table(columns, cells, numbers=range(1, len(columns)))


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """A bar with the time left in a terminal, and an occasional line in a log."""
    console = _console(stderr=True)
    if forward_to or not console.is_terminal:
        yield _ProgressLog()
        return
    from rich import progress as bars

    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[note]}"),
    )
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        task = display.add_task("", total=None, note="")

        def redraw(progress: Progress) -> None:
            nonlocal task
            if not progress.done:
                display.remove_task(task)
                task = display.add_task(progress.stage, total=progress.total, note="")
            display.update(task, completed=progress.done, note=_describe(progress))

        yield redraw


class _ProgressLog:
    def __init__(self) -> None:
        self._due = monotonic() + 3

    def __call__(self, progress: Progress) -> None:
        if monotonic() >= self._due and progress.done:
            self._due = monotonic() + SECONDS_BETWEEN_LOG_LINES
            say(f"{progress.stage}: {_describe(progress)}")


def _describe(progress: Progress) -> str:
    if not progress.total:
        return f"{progress.done:,}" if progress.done else ""
    parts = [f"{progress.done / progress.total:.0%}"]
    if progress.seconds_left is not None:
        minutes, seconds = divmod(round(progress.seconds_left), 60)
        parts.append(f"about {minutes}:{seconds:02} left")
    if progress.loss is not None:
        parts.append(f"loss {progress.loss:.2f}")
    return ", ".join(parts)


def _console(*, stderr: bool) -> "Console":
    from rich.console import Console

    # A pipe has no width, so nothing need be folded for it.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 1000
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def _printable(text: str) -> str:
    """A document must not be able to send the terminal commands."""
    return text.translate(_CONTROL_CHARACTERS)
