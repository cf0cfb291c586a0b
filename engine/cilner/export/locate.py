"""Which model a pipe's settings mean, and the list of exports that a bare pipe chooses from."""

import hashlib
import json
import logging
import os
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cilner.atomic import atomic_write
from cilner.errors import ModelError
from cilner.model.bundle import Bundle, holds_bundle
from cilner.outputs import DATABASE
from cilner.rules.tagger import bundle_rules
from cilner.spacy_base import PIPE_NAME
from cilner.user import user_folder

VARIABLE = "CILNER_MODEL"
_HOW_TO_NAME = 'nlp.add_pipe("cilner", config={"model": PATH})'

logger = logging.getLogger("cilner")


@dataclass(frozen=True, slots=True)
class ModelSource:
    """A project or an export. With no path: CILNER_MODEL, else the last export on this machine."""

    path: Path | None
    version: int | str | None

    @classmethod
    def of(cls, model: str | None, version: int | str | None) -> Self:
        """Fixes a relative path now, as the working folder may change before the first call."""
        return cls(None if model is None else Path(model).expanduser().absolute(), version)

    def read(self, *, quietly: bool = False) -> Bundle:
        if self.path is not None:
            return _read(self.path, self.version)
        if named := os.environ.get(VARIABLE):
            path, reason = Path(named).expanduser(), f"which {VARIABLE} names"
        else:
            path, reason = _only_export(), "the model last exported on this machine"
        try:
            bundle = _read(path, self.version)
        except ModelError as error:
            raise ModelError(f"The cilner pipe took {path}, {reason}. {error}") from error
        if not quietly:
            version = bundle.manifest.version
            logger.warning("cilner: using version %s from %s, %s.", version, path, reason)
        return bundle


def record_export(project: Path, folder: Path) -> None:
    """One file a project, so that two exports at once need no lock. It is only a convenience."""
    name = hashlib.sha256(os.fsencode(project)).hexdigest()[:16]
    with suppress(OSError):
        _records().mkdir(parents=True, exist_ok=True)
        with atomic_write(_records() / f"{name}.json") as file:
            file.write(json.dumps({"project": str(project), "export": str(folder)}).encode())


def _records() -> Path:
    return user_folder("data") / "exports"


def _only_export() -> Path:
    projects: dict[Path, str] = {}
    for record in sorted(_records().glob("*.json")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            fields = json.loads(record.read_bytes())
            if (Path(fields["export"]) / PIPE_NAME).is_dir():
                projects[Path(fields["export"])] = fields["project"]
    if not projects:
        raise ModelError(
            f"The cilner pipe has no model: {VARIABLE} is not set, and no export was found on "
            f"this machine. Name a project or an export with {_HOW_TO_NAME}, or make one with "
            "`cilner export PROJECT DIR`."
        )
    if len(projects) > 1:
        listed = "".join(f"\n  {path} (from {projects[path]})" for path in sorted(projects))
        raise ModelError(
            "The cilner pipe has no model, and several projects have exported one. "
            f"Choose with {_HOW_TO_NAME}, or set {VARIABLE}:{listed}"
        )
    return next(iter(projects))


def _read(path: Path, version: int | str | None) -> Bundle:
    # An export comes first, as it needs none of the libraries that a project does.
    for folder in (path / PIPE_NAME, path):
        if holds_bundle(folder):
            return _check_version(Bundle.read(folder), version, path)
    if (path / DATABASE).is_file():
        return _read_project(path, version)
    cause = "it is neither a project nor an export" if path.exists() else "there is no such folder"
    raise ModelError(
        f"{path} is not a cilner model: {cause}. Name a project's folder, or one that "
        "`cilner export` wrote."
    )


def _read_project(path: Path, version: int | str | None) -> Bundle:
    from cilner.documents.database import Database
    from cilner.rules.store import Rules
    from cilner.versions.history import Versions

    with closing(Database.open(path.resolve() / DATABASE)) as database:
        versions = Versions(database)
        return bundle_rules(versions.bundle(versions.resolve(version)), Rules(database).compile())


def _check_version(bundle: Bundle, version: int | str | None, path: Path) -> Bundle:
    held = bundle.manifest.version
    if version is not None and str(version).lower().removeprefix("v") != str(held):
        raise ModelError(
            f"{path} is an export of version {held}, not {version}. "
            "Leave `version` out, or name the project as `model`."
        )
    return bundle
