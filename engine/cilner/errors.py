"""The errors that a user can cause and mend."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cilner.messages import Message, Remedy


class CilnerError(Exception):
    """A mistake that the user can mend. Its message gives the place, the cause and the remedy."""

    @property
    def message(self) -> Message:
        """The same words as `str` gives, with any remedies as data."""
        given = self.args[0] if self.args else None
        return given if isinstance(given, Message) else Message(str(self))


class InputError(CilnerError):
    """A file, span or option that cannot be used as it is."""


class ProjectError(CilnerError):
    """A project that is missing, damaged, or not in the state that a call needs."""


class BusyError(ProjectError):
    """Another process is doing work that cannot be shared. Trying again later will do."""


class NothingToLearnError(ProjectError):
    """An update was asked for, and nothing has been marked since the accepted version."""


class ModelError(CilnerError):
    """An encoder, version or export that cannot be found or loaded."""


class UnknownModelError(ModelError):
    """A name that is neither a folder nor a model on the Hugging Face Hub."""


class DeviceMemoryError(CilnerError):
    """The model does not fit in a device's memory, even with the smallest batch."""

    def __init__(self, message: str | None = None) -> None:
        super().__init__(
            message
            or Message(
                "The device ran out of memory, even for one sentence at a time. Close other "
                "programs that use it, or if it is a GPU, ",
                Remedy("use the processor", "update", {"device": "cpu"}),
                ".",
            )
        )


class Cancelled(CilnerError):
    """Raise this from a progress callback to stop the work and leave the project as it was."""


@contextmanager
def explain_disk_errors(place: Path) -> Iterator[None]:
    """Turns a full disk or a read-only folder, met while writing to `place`, into advice."""
    try:
        yield
    except OSError as error:
        raise ProjectError(
            f"{error.filename or place}: {error.strerror or error}. Nothing was changed. Check the "
            "path, that the disk has room, and that you may write there."
        ) from error
