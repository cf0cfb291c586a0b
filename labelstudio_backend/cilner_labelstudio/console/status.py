"""`cilner labelstudio status`. It calls no server."""

from dataclasses import asdict
from pathlib import Path

from cilner import Project
from cilner.cli import show, show_json
from cilner_labelstudio.link import find_link
from cilner_labelstudio.tokens import find_token


def show_status(path: Path, as_json: bool) -> None:
    project = Project(path)
    link, accepted = find_link(project), project.versions.accepted
    live = accepted and accepted.number
    candidates = [v.number for v in project.versions if (v.status, v.parent) == ("candidate", live)]
    waiting = max(candidates, default=None)
    has_token = bool(link and find_token(link.url))
    if as_json:
        connection = link and {**asdict(link), "source": link.source, "has_token": has_token}
        return show_json({"link": connection, "accepted": live, "waiting": waiting})
    if link:
        show(f"Connected to '{link.title}', {link.page}")
        show(f"Token: {'found' if has_token else 'none'}. Source name: {link.source}")
    else:
        show("Not connected.")
    if waiting:
        show(f"Version {waiting} is waiting. Read `cilner drift`, then `cilner accept`.")
    return show(f"The backend serves version {live}." if live else "No version is accepted yet.")
