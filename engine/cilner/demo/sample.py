"""The sample's text, and a project that holds it."""

import re
from dataclasses import dataclass
from importlib.resources import files
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from cilner.data import Document, Span, whole_text
from cilner.errors import ProjectError, explain_disk_errors
from cilner.model.hub import default_encoder, locate_encoder
from cilner.project import DATABASE, AnyPath, Project
from cilner.user import user_folder

TYPES = {
    "PER": "A person's name, without a title",
    "LOC": "A town, region, country or other named place",
    "ORG": "A company, institution or team",
    "DRUG": "The name of a medicine",
    "DOSE": "How much of a medicine is taken at once",
}
# What a sample project remembers: its revision when it was made, and whether the demo has ended.
CREATED_AT, FINISHED = "sample/revision", "sample/finished"
_MARK = re.compile(r"\[([^\]]+)\]\((\w+)\)")


@dataclass(frozen=True, slots=True)
class Batch:
    """One file of the sample."""

    name: str
    checked_for: tuple[str, ...]
    held_out: bool = False

    def read(self) -> list[Document]:
        content = (files("cilner.demo") / "text" / f"{self.name}.txt").read_text("utf-8")
        return [_parse(line, self.checked_for) for line in content.splitlines()]

    def add_to(self, project: Project) -> None:
        project.import_documents(f"sample: {self.name}", self.read(), test=self.held_out)


FIRST = Batch("step-1", ("PER", "LOC", "ORG"))
SECOND = Batch("step-2", ("DRUG", "DOSE"))
TEST = Batch("test", tuple(TYPES), held_out=True)
UNMARKED = Batch("unmarked", ())


def create_sample(path: AnyPath, encoder: str | None = None) -> Project:
    """A project with the first step's marks, the test text and some unmarked text. No version yet.

    A sample that is there already is opened as it stands. Any other project is refused.
    """
    folder = Path(path).expanduser()
    if (folder / DATABASE).exists():
        with Project(folder) as existing:
            _check_is_sample(existing)
            if not _needs_another_encoder(existing, encoder):
                return Project(folder)
    elif folder.is_file() or any(folder.glob("[!.]*")):
        raise ProjectError(
            f"{path} is in use, and the demo needs a folder to itself. "
            "Name a new or empty one, or leave PROJECT out."
        )
    with explain_disk_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        # Built aside, so that an interruption cannot leave what looks like a user's project.
        with TemporaryDirectory(prefix=".", dir=folder) as aside:
            with Project.create(aside, encoder=encoder) as project:
                _fill(project)
            Path(aside, DATABASE).replace(folder / DATABASE)
    return Project(folder)


def sample_folder() -> Path:
    """A new folder among the user's data, or that of a demo which never got as far as a version."""
    names = (f"sample-{number}" if number > 1 else "sample" for number in count(1))
    return next(filter(_is_free, (user_folder("data") / "samples" / name for name in names)))


def _is_free(folder: Path) -> bool:
    if not (folder / DATABASE).exists():
        return not folder.is_file() and not any(folder.glob("[!.]*"))
    try:
        with Project(folder) as project:
            return _is_untouched(project)
    except ProjectError:
        return False


def _is_untouched(project: Project) -> bool:
    return (
        project.recall(CREATED_AT) == project.revision
        and {t.name: t.description for t in project.types} == TYPES
        and not any(project.versions)
    )


def _check_is_sample(project: Project) -> None:
    if project.recall(CREATED_AT) is None:
        raise ProjectError(
            f"{project.path} is a project of yours, and the demo leaves it alone. "
            "Name a new folder, or leave PROJECT out."
        )


def _needs_another_encoder(sample: Project, encoder: str | None) -> bool:
    """A demo that failed for want of its encoder is often run again with another."""
    wanted = locate_encoder(encoder) if encoder else default_encoder(sample.lang)
    if _is_untouched(sample) or wanted == sample.encoder:
        return wanted != sample.encoder
    if encoder:
        raise ProjectError(
            f"The sample in {sample.path} was started with the encoder {sample.encoder}. "
            "Leave --encoder out, or name a new folder."
        )
    return False


def _fill(project: Project) -> None:
    with project.transaction():
        for name, description in TYPES.items():
            project.types.add(name, description=description)
        for batch in (UNMARKED, FIRST, TEST):
            batch.add_to(project)
        project.remember(CREATED_AT, project.revision)


def _parse(line: str, checked_for: tuple[str, ...]) -> Document:
    spans = []
    while mark := _MARK.search(line):
        spans.append(Span(mark.start(), mark.start() + len(mark[1]), mark[2]))
        line = line[: mark.start()] + mark[1] + line[mark.end() :]
    return Document(line, tuple(spans), whole_text(line, checked_for))
