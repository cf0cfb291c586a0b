"""What goes wrong between cilner and Label Studio."""

from cilner import CilnerError, InputError


class ServerError(CilnerError):
    """Label Studio cannot be reached, or has refused. `status` is its HTTP status, if any."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class ConfigError(InputError):
    """A labeling config that offers no way to mark spans of a text."""
