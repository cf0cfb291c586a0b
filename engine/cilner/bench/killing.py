"""Runs work in a forked process, and kills it after a delay or just before one of its writes."""

import os
import select
import signal
import sqlite3
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any, NoReturn

from cilner.errors import CilnerError

SECONDS_TO_FINISH = 600

_DISK_EVENTS = {"os.mkdir", "os.rename", "os.remove", "os.rmdir"}
_READY, _STEP = b"!", b"."


@dataclass(frozen=True, slots=True)
class Run:
    was_killed: bool
    seconds: float
    steps: int
    """How many times it came to change a file or the database."""


def run_forked(
    prepare: Callable[[], Callable[[], object]],
    *,
    kill_after: float | None = None,
    kill_at_step: int | None = None,
) -> Run:
    """`prepare` always runs to its end. The work that it returns may be killed, with SIGKILL."""
    if sys.platform == "win32":
        raise CilnerError("This benchmark forks processes, which Windows cannot. Run it on Linux.")
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        _be_the_child(prepare, writer, kill_at_step)
    os.close(writer)
    steps, started = 0, monotonic()
    try:
        os.read(reader, len(_READY))
        started = monotonic()
        deadline = started + (SECONDS_TO_FINISH if kill_after is None else kill_after)
        while (left := deadline - monotonic()) > 0 and select.select([reader], [], [], left)[0]:
            if not (news := os.read(reader, 4096)):
                break
            steps += len(news)
    finally:
        seconds = monotonic() - started
        os.kill(pid, signal.SIGKILL)  # a child that has begun to exit keeps its own status
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        os.close(reader)
    if code not in (0, -signal.SIGKILL) or seconds >= SECONDS_TO_FINISH:
        raise CilnerError("An operation failed or hung before it could be killed.")
    return Run(code != 0, seconds, steps)


def _be_the_child(
    prepare: Callable[[], Callable[[], object]], pipe: int, kill_at_step: int | None
) -> NoReturn:
    steps: int | None = None

    def step() -> None:
        nonlocal steps
        if steps is not None:
            if steps == kill_at_step and sys.platform != "win32":
                os.kill(os.getpid(), signal.SIGKILL)
            steps += 1
            os.write(pipe, _STEP)

    try:
        _before_each_write(step)
        work = prepare()
        os.write(pipe, _READY)
        steps = 0
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _before_each_write(step: Callable[[], None]) -> None:
    """This cannot be undone, so it is only for a child."""
    connect, last = sqlite3.connect, ""

    def on_event(name: str, arguments: tuple[Any, ...]) -> None:
        if name in _DISK_EVENTS or (name == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            step()

    def on_statement(sql: str) -> None:
        nonlocal last
        opening = sql.lstrip()[:25].lower()
        # A thousand rows into one table are one step, or they would draw nearly every kill.
        if opening != last and opening.startswith(
            ("insert", "update", "delete", "create", "commit")
        ):
            last = opening
            step()

    def traced(*arguments: Any, **options: Any) -> sqlite3.Connection:
        connection: sqlite3.Connection = connect(*arguments, **options)
        connection.set_trace_callback(on_statement)
        return connection

    sys.addaudithook(on_event)
    sqlite3.connect = traced  # type: ignore[assignment]
