"""Where secrets live: in the environment or the system keyring, and never in a project."""

import os
from contextlib import suppress

import keyring

from cilner import InputError
from cilner.messages import Message, Remedy

TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"
URL_VARIABLE = "LABEL_STUDIO_URL"
AUTH_VARIABLE = "CILNER_BACKEND_AUTH"
WHERE_TOKENS_ARE = "Label Studio shows your token under Account & Settings."

_SERVICE = "cilner-label-studio"


def find_token(url: str) -> str | None:
    """The environment's token, unless that names another server. Else the keyring's."""
    is_for_this_server = (os.environ.get(URL_VARIABLE) or url).rstrip("/") == url
    if is_for_this_server and (token := os.environ.get(TOKEN_VARIABLE)):
        return token
    # Each system's keyring fails in ways of its own when it is absent or locked.
    with suppress(Exception):
        return keyring.get_password(_SERVICE, url)
    return None


def require_token(url: str) -> str:
    if token := find_token(url):
        return token
    raise InputError(
        Message(
            f"There is no token for {url}. ",
            Remedy("Give one", "labelstudio connect"),
            f", or set {TOKEN_VARIABLE} (and {URL_VARIABLE}, if at all, to this address). ",
            WHERE_TOKENS_ARE,
        )
    )


def store_token(url: str, token: str) -> bool:
    """Whether the system has a keyring that kept it."""
    with suppress(Exception):
        keyring.set_password(_SERVICE, url, token)
        return keyring.get_password(_SERVICE, url) == token
    return False


def backend_auth() -> tuple[str, str] | None:
    """The user and password that the backend asks for, and that Label Studio is told to send."""
    if not (given := os.environ.get(AUTH_VARIABLE)):
        return None
    user, _, password = given.partition(":")
    if not (user and password and given.isascii()):
        raise InputError(f"{AUTH_VARIABLE} must read USER:PASSWORD, in ASCII characters.")
    return user, password
