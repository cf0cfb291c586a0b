"""Accepting and discarding a version, from whichever page."""

from functools import partial

from cilner.versions import Version
from cilner_desktop.state.session import Session

ACCEPTABLE = ("candidate", "earlier", "discarded")
STATUS_NAMES = {"accepted": "in use"}


def status_of(version: Version) -> str:
    return STATUS_NAMES.get(version.status, version.status)


def describe(version: Version) -> str:
    return f"Version {version.number} ({status_of(version)})"


def accept(session: Session, number: int) -> None:
    session.change(lambda project: project.accept(number), partial(_announce, session))


def roll_back(session: Session) -> None:
    session.change(lambda project: project.rollback(), partial(_announce, session))


def discard(session: Session, number: int) -> None:
    session.change(
        lambda project: project.versions.discard(number),
        lambda _: session.announce(f"Version {number} is set aside. Your marks are as they were."),
    )


def _announce(session: Session, version: Version) -> None:
    session.announce(f"Version {version.number} is now in use.")
