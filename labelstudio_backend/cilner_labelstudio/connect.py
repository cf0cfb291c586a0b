"""Linking a project to one in Label Studio."""

from dataclasses import dataclass

from cilner import InputError, Project
from cilner.messages import Message, Remedy
from cilner_labelstudio.labeling import BLANK_CONFIG, add_labels
from cilner_labelstudio.link import Link, require_link, visiting
from cilner_labelstudio.server import RemoteProject, Server, clean_url
from cilner_labelstudio.tokens import backend_auth


@dataclass(frozen=True, slots=True)
class Connection:
    link: Link
    added: list[str]
    """The types that were added to the labeling config."""
    warnings: list[str]


def choose_project(projects: list[RemoteProject], wanted: str) -> RemoteProject:
    """By its id or its title."""
    matches = [p for p in projects if str(p.id) == wanted]
    matches = matches or [p for p in projects if p.title.casefold() == wanted.casefold()]
    if len(matches) == 1:
        return matches[0]
    problem = "several projects" if matches else "no project"
    raise InputError(f"Label Studio has {problem} called '{wanted}'. {how_to_choose(projects)}")


def how_to_choose(projects: list[RemoteProject]) -> str:
    choices = "".join(f"\n  {project.id}  {project.title}" for project in projects)
    return "Make one with --create TITLE" + (f", or --use an id:{choices}" if choices else ".")


def create_project(project: Project, server: Server, title: str) -> RemoteProject:
    if not (types := project.types.active()):
        raise InputError(
            Message(
                f"{project.path} has no types to put in a new labeling config. First ",
                Remedy("add one", "types add", arguments=["NAME"]),
                ".",
            )
        )
    if twin := next((p for p in server.projects() if p.title == title), None):
        raise InputError(
            Message(
                f"{server.url} has a project '{title}' already. ",
                Remedy("Connect to it", "labelstudio connect", {"use": twin.id}),
                ", or choose another title.",
            )
        )
    config = add_labels(BLANK_CONFIG, [(t.name, t.colour) for t in types])
    return server.create_project(title, config)


def connect(
    project: Project, server: Server, remote: RemoteProject, *, add_types: bool = True
) -> Connection:
    """Links the two. Repeating it changes nothing, except that it adds the types made since."""
    link = Link(server.url, remote.id, remote.uid, remote.title)
    with visiting(project, server, link) as visit:
        added = visit.offer(t.name for t in project.types.active()) if add_types else []
        link.save(project)
    warnings = []
    if others := visit.config.other_texts:
        warnings.append(
            f"The config labels several texts. cilner works with '{visit.config.text_name}', "
            f"and leaves out {', '.join(others)}."
        )
    return Connection(link, added, warnings)


def register_backend(project: Project, server: Server, url: str) -> list[str]:
    """Has Label Studio call a backend, which must be running. Returns warnings."""
    link = require_link(project)
    if server.register_backend(link.id, clean_url(url), backend_auth()):
        return []
    return [
        f"{link.page} has an earlier backend, and only the first one pre-annotates. "
        "Remove that one under Settings > Model, and register again."
    ]
