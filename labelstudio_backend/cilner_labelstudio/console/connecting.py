"""`cilner labelstudio connect`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import typer

from cilner import InputError, Project
from cilner.cli import say, show, show_json, show_table, warn
from cilner_labelstudio import connect as linking
from cilner_labelstudio import tokens
from cilner_labelstudio.console import can_ask
from cilner_labelstudio.errors import ServerError
from cilner_labelstudio.link import find_link
from cilner_labelstudio.server import RemoteProject, Server, clean_url


def list_projects(
    path: Path, url: str | None, token_stdin: bool, timeout: float, as_json: bool
) -> None:
    with _signed_in(Project(path), url, token_stdin, timeout, as_json) as (_, projects):
        if as_json:
            show_json({"projects": [{"id": p.id, "title": p.title} for p in projects]})
        else:
            show_table(("id", "title"), ((p.id, p.title) for p in projects), numbers=(0,))


def connect(
    path: Path,
    url: str | None,
    token_stdin: bool,
    timeout: float,
    as_json: bool,
    use: str | None,
    create: str | None,
    backend: str | None,
    add_types: bool,
) -> None:
    project = Project(path)
    with _signed_in(project, url, token_stdin, timeout, as_json) as (server, projects):
        link = find_link(project)
        if create:
            remote = linking.create_project(project, server, create)
        elif use:
            remote = linking.choose_project(projects, use)
        elif link and (same := [p for p in projects if p.uid == link.uid]):
            remote = same[0]
        else:
            remote = _ask_for_project(project, server, projects, as_json)
        connection = linking.connect(project, server, remote, add_types=add_types)
        warnings = connection.warnings
        if not as_json:
            show(f"Connected to '{remote.title}', {connection.link.page}")
            if connection.added:
                show(f"Added to its labels: {', '.join(connection.added)}.")
        if backend:
            warnings += linking.register_backend(project, server, backend)
    for warning in warnings:
        warn(warning)
    if as_json:
        show_json(asdict(connection))
    elif backend:
        show(f"Registered the backend at {backend}")
    else:
        say(f"Next: cilner labelstudio pull {path}, and cilner labelstudio serve {path} --register")


@contextmanager
def _signed_in(
    project: Project, url: str | None, token_stdin: bool, timeout: float, as_json: bool
) -> Iterator[tuple[Server, list[RemoteProject]]]:
    """The server and its projects. A typed token is kept once the server has taken it."""
    link = find_link(project)
    url = url or (link.url if link else os.environ.get(tokens.URL_VARIABLE))
    if not url and not can_ask(as_json):
        raise InputError("Give Label Studio's address with --url, such as http://localhost:8080.")
    url = clean_url(url or typer.prompt("Label Studio's address", err=True))

    def list_with(token: str) -> list[RemoteProject]:
        with Server(url, token, timeout) as server:
            return server.projects()

    typed = sys.stdin.readline().strip() if token_stdin else None
    if typed is None and can_ask(as_json):
        try:
            list_with(tokens.require_token(url))
        except (InputError, ServerError) as error:
            if isinstance(error, ServerError) and error.status != 401:
                raise
            say(f"A token for {url} is needed. {tokens.WHERE_TOKENS_ARE}")
            typed = typer.prompt("Token", hide_input=True, err=True).strip()
    with Server(url, tokens.require_token(url) if typed is None else typed, timeout) as server:
        projects = server.projects()
        if typed and not tokens.store_token(url, typed):
            warn(
                "This system has no keyring, so the token is not kept. "
                f"Set {tokens.TOKEN_VARIABLE} for later commands."
            )
        yield server, projects


def _ask_for_project(
    project: Project, server: Server, projects: list[RemoteProject], as_json: bool
) -> RemoteProject:
    if not can_ask(as_json):
        raise InputError(f"Which project on {server.url}? {linking.how_to_choose(projects)}")
    for remote in projects:
        say(f"  {remote.id}  {remote.title}")
    answer = typer.prompt("A project's id, or a title for a new one", err=True).strip()
    if answer.isdecimal():
        return linking.choose_project(projects, answer)
    return linking.create_project(project, server, answer)
