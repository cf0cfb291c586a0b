"""Work in a child process, so that a crash, a full memory or Python's lock spares its caller.

The parent sends a function down a pipe. The child calls it, and sends back any number of events,
then a result or an error. The parent answers each event with whether the work is still wanted.
"""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from cilner import errors
from cilner.errors import Cancelled, CilnerError
from cilner.progress import OnProgress, ignore_progress

T = TypeVar("T")
OnEvent = Callable[[Any], None]
"""Takes a `Progress`, or any other value that can be pickled. It may raise `Cancelled`."""

SECONDS_TO_STOP_CLEANLY = 8
NICENESS = 5


def cilner_command() -> list[str]:
    """How to run this installation's command line, also from inside an app bundle."""
    return [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-Pm", "cilner"]


class Worker:
    """A child process. It starts with its first job, and again after a crash.

    Each channel runs one job at a time, in a thread of its own. `name` begins the message
    that a crash gives. The child does not outlive its parent.
    """

    def __init__(self, name: str, channels: int = 1) -> None:
        self._name, self._channels = name, channels
        self._lock = threading.Lock()
        self._process: Any = None
        self._pipes: Sequence[Any] = ()
        self._is_stopped = False

    def run(self, work: Callable[[OnEvent], T], on_event: OnEvent, channel: int = 0) -> T:
        """Calls `work` in the child, which must be able to import it, and waits for its result."""
        process, pipes = self._connect()
        return self._converse(process, pipes[channel], work, on_event)

    def stop(self) -> None:
        """Ends the child for good, and returns at once. Its job has a few seconds to clean up."""
        with self._lock:
            self._is_stopped = True
            if self._process:
                # On Windows this would kill it. There it stops at its next event.
                if sys.platform != "win32":
                    self._process.terminate()
                killer = threading.Timer(SECONDS_TO_STOP_CLEANLY, self._process.kill)
                killer.daemon = True
                killer.start()

    def rest(self) -> None:
        """Kills the child, and so frees its memory, until the next job."""
        with self._lock:
            if self._process:
                self._process.kill()
                self._process.join()

    def close(self) -> None:
        """Kills the child for good."""
        self._is_stopped = True
        self.rest()

    def _connect(self) -> tuple[Any, Sequence[Any]]:
        with self._lock:
            if self._is_stopped:
                raise self._cancelled()
            if self._process is None or not self._process.is_alive():
                context = multiprocessing.get_context("spawn")
                ours, theirs = zip(*(context.Pipe() for _ in range(self._channels)), strict=True)
                process = context.Process(target=_serve, args=(theirs,), daemon=True)
                process.start()
                for pipe in theirs:
                    pipe.close()
                self._process, self._pipes = process, ours
            return self._process, self._pipes

    def _converse(
        self, process: Any, pipe: Any, work: Callable[[OnEvent], T], on_event: OnEvent
    ) -> T:
        try:
            pipe.send(work)
            while (answer := pipe.recv())[0] == "event":
                pipe.send(_is_wanted(on_event, answer[1]) and not self._is_stopped)
        except (EOFError, OSError):
            process.join(1)
            raise self._explain_death(process.exitcode) from None
        if answer[0] == "error":
            raise answer[1]
        result: T = answer[1]
        return result

    def _cancelled(self) -> Cancelled:
        return Cancelled(f"{self._name} was cancelled.")

    def _explain_death(self, code: int | None) -> CilnerError:
        if self._is_stopped:
            return self._cancelled()
        cause = (
            "it was killed, most likely for lack of memory. Close other programs and try again"
            if code == -9
            else f"it ended with code {code}. Try again"
        )
        return CilnerError(f"{self._name} stopped: {cause}. Your marks and versions are safe.")


class UpdateProcess(Worker):
    """Starts at once. One thread calls `wait`, and any thread may call `cancel`."""

    def __init__(
        self,
        project: Path,
        *,
        method: str = "default",
        memory: str | int | None = None,
        relearn: Collection[str] = (),
        device: str | None = None,
        **more: Any,
    ) -> None:
        """Takes the arguments of `Project.update`."""
        super().__init__("The update")
        settings = {"method": method, "memory": memory, "relearn": relearn, "device": device}
        self._work = partial(_update, project, settings | more)
        self._connect()
        self.pid: int = self._process.pid

    def wait(self, on_progress: OnProgress = ignore_progress) -> int:
        """The candidate's number. Else it raises the child's error, or says how the child died."""
        try:
            return self._converse(self._process, self._pipes[0], self._work, on_progress)
        finally:
            self.close()

    cancel = Worker.stop


def _update(path: Path, settings: dict[str, Any], on_progress: OnProgress) -> int:
    from cilner.project import Project

    with Project(path) as project:
        return project.update(**settings, on_progress=on_progress).version.number


def _is_wanted(on_event: OnEvent, event: object) -> bool:
    try:
        on_event(event)
    except Cancelled:
        return False
    return True


def _serve(pipes: Sequence[Any]) -> None:
    """The child. The first channel has the main thread, where signals arrive."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # A daemon may have no children, and the Label Studio backend starts updates.
    multiprocessing.current_process().daemon = False
    if sys.platform != "win32":
        # The window or server that is waiting must stay quick.
        os.nice(NICENESS)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    for pipe in pipes[1:]:
        threading.Thread(target=_answer, args=(pipe,), daemon=True).start()
    _answer(pipes[0])


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _answer(pipe: Any) -> None:
    one_at_a_time = threading.Lock()

    def send(event: object) -> None:
        with one_at_a_time:
            try:
                pipe.send(("event", event))
                is_wanted = pipe.recv()
            except (EOFError, OSError):
                is_wanted = False
        if not is_wanted:
            raise Cancelled

    try:
        while True:
            work = pipe.recv()
            try:
                pipe.send(("result", work(send)))
            except CilnerError as error:
                # A front end's subclass may take other arguments, and the parent may lack it.
                kind = next(c for c in type(error).__mro__ if c.__module__ == errors.__name__)
                pipe.send(("error", kind(error.message)))
            except Exception:
                pipe.send(("error", RuntimeError(traceback.format_exc())))
    except (EOFError, OSError):
        os._exit(0)
