"""What a project remembers of the Label Studio project that it works with. No secret is in it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from cilner import BusyError, Project, ProjectError
from cilner.messages import Message, Remedy
from cilner_labelstudio.errors import ConfigError, ServerError
from cilner_labelstudio.labeling import Config, add_labels, parse_config
from cilner_labelstudio.names import Names
from cilner_labelstudio.timeline import Timeline

if TYPE_CHECKING:
    from cilner_labelstudio.server import Server

SECONDS_TO_WAIT_FOR_A_TURN = 120
_KEY = "labelstudio/link"


@dataclass(frozen=True, slots=True)
class Link:
    url: str
    id: int
    uid: str
    title: str

    @property
    def source(self) -> str:
        """The name under which pulls are stored. It outlives a change of address."""
        return f"labelstudio-{self.uid}"

    @property
    def page(self) -> str:
        return f"{self.url}/projects/{self.id}"

    def save(self, project: Project) -> None:
        project.remember(_KEY, asdict(self))


def find_link(project: Project) -> Link | None:
    return Link(**fields) if (fields := project.recall(_KEY)) else None


def require_link(project: Project) -> Link:
    if link := find_link(project):
        return link
    raise ProjectError(
        Message(
            f"{project.path} is not connected to Label Studio. First ",
            Remedy("connect it", "labelstudio connect"),
            ".",
        )
    )


class Visit:
    """One look at the linked project, with its labels as they are now."""

    config: Config
    names: Names

    def __init__(self, project: Project, server: "Server", link: Link) -> None:
        self.project, self.server, self.link = project, server, link
        remote = server.project(link.id)
        if remote.uid != link.uid:
            raise ServerError(
                f"{link.page} is now another project ('{remote.title}') than the one that was "
                "connected. What was pulled is kept. To work with this one, connect again."
            )
        self._timeline_key = f"labelstudio/{link.uid}/timeline"
        saved = project.recall(self._timeline_key)
        self.timeline = Timeline.from_json(saved) if saved else Timeline()
        self._look(remote.config)

    def offer(self, type_names: Iterable[str]) -> list[str]:
        """Adds the types that the labeling config lacks, and returns their names."""
        types = [self.project.types[name] for name in type_names if not self.names.label_of(name)]
        if types:
            xml = add_labels(self._xml, [(t.name, t.colour) for t in types])
            self.server.set_config(self.link.id, xml)
            self._look(xml)
        return [entity_type.name for entity_type in types]

    def save(self) -> None:
        with self.project.transaction():
            self.project.remember(self._timeline_key, asdict(self.timeline))
            Names(self.project, self.config).save()

    def match_names(self) -> None:
        """Call this after a type has changed."""
        self.names = Names(self.project, self.config)

    def _look(self, xml: str) -> None:
        try:
            self._xml, self.config = xml, parse_config(xml)
        except ConfigError as error:
            raise ConfigError(f"{self.link.page}: {error}") from None
        self.match_names()
        accepted = self.project.versions.accepted
        learnt = self.names.labels_for(accepted.types if accepted else ())
        self.timeline.look((label.name for label in self.config.labels), learnt, self.server.now())
        self.save()


@contextmanager
def visiting(project: Project, server: "Server", link: Link | None = None) -> Iterator[Visit]:
    """Connects, pulls and pushes take turns, also with those of a running backend."""
    lock = FileLock(project.path / "labelstudio.lock", timeout=SECONDS_TO_WAIT_FOR_A_TURN)
    try:
        lock.acquire()
    except Timeout:
        raise BusyError(
            f"{project.path}: another pull or push is still running. Try again when it has ended."
        ) from None
    try:
        yield Visit(project, server, link or require_link(project))
    finally:
        lock.release()
