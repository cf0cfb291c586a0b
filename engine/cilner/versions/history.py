"""The project's versions, and which one is accepted."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from cilner.atomic import atomic_folder
from cilner.documents.database import Database, now
from cilner.documents.types import Types
from cilner.errors import BusyError, ProjectError
from cilner.model.bundle import PARTS, Bundle, damaged

Status = Literal["accepted", "candidate", "earlier", "discarded"]


@dataclass(frozen=True, slots=True)
class Version:
    number: int
    parent: int | None
    status: Status
    """A candidate has never been accepted; an earlier version once was."""
    types: tuple[str, ...]
    revision: int
    """It has read the marks up to this revision of the project."""
    method: str
    created_at: str
    accepted_at: str | None
    accepted_by: str | None
    """The word "person", or the name of the automation that accepted it."""
    details: Mapping[str, Any]
    """The settings and counts of the update that made it."""

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        return {"version": fields.pop("number"), **fields.pop("details"), **fields}


class Versions:
    """Iterating gives every version, oldest first."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._project = database.path.parent
        self.folder = self._project / "versions"

    def __iter__(self) -> Iterator[Version]:
        with self._database.reading() as db:
            accepted = self._database.get("accepted")
            names = {t.id: t.name for t in Types(self._database).active()}
            rows = list(db.table("versions").rows_where(order_by="number"))
        for row in rows:
            status: Status = "earlier" if row["accepted_at"] else "candidate"
            if row.pop("discarded"):
                status = "discarded"
            del row["files"]
            row["status"] = "accepted" if row["number"] == accepted else status
            row["types"] = tuple(names[i] for i in json.loads(row.pop("type_ids")) if i in names)
            yield Version(**{**row, "details": json.loads(row["details"])})

    def __getitem__(self, number: int | str) -> Version:
        """The version called 3, "3" or "v3"."""
        versions = {str(version.number): version for version in self}
        if found := versions.get(str(number).lower().removeprefix("v")):
            return found
        raise ProjectError(
            f"{self._project} has no version {number}. "
            + (
                f"Use one of: {', '.join(versions)}."
                if versions
                else "Train one with `cilner update`."
            )
        )

    @property
    def accepted(self) -> Version | None:
        return next((version for version in self if version.status == "accepted"), None)

    @property
    def learnt_revision(self) -> int:
        """Marks made after this revision are pending."""
        return accepted.revision if (accepted := self.accepted) else 0

    def newest(self) -> Version:
        if kept := [version for version in self if version.status != "discarded"]:
            return kept[-1]
        raise ProjectError(f"{self._project} has no version yet. Train one with `cilner update`.")

    def resolve(self, number: int | str | None) -> Version:
        """The named version, or for None the accepted one."""
        if number is not None:
            return self[number]
        if accepted := self.accepted:
            return accepted
        raise ProjectError(
            f"{self._project} has no accepted version. Accept version {self.newest().number} "
            "with `cilner accept`, or name it with --version."
        )

    def accept(self, number: int | str | None = None, *, by: str = "person") -> Version:
        """Makes a version, by default the newest, the one that predicts and is built on."""
        version = self.newest() if number is None else self[number]
        self.bundle(version).verify()
        with self._database.writing() as db:
            changes = {"accepted_at": now(), "accepted_by": by, "discarded": False}
            db.table("versions").update(version.number, changes)
            self._database.set("accepted", version.number)
        return self[version.number]

    def rollback(self, number: int | str | None = None) -> Version:
        """Accepts the accepted version's parent, or the named version. Nothing is deleted."""
        if number is None:
            accepted = self.resolve(None)
            if (number := accepted.parent) is None:
                raise ProjectError(
                    f"Version {accepted.number} of {self._project} has no parent to go back to. "
                    "Name another version to accept; `cilner versions` lists them."
                )
        return self.accept(number)

    def discard(self, number: int | str) -> Version:
        """Sets a version aside. Accepting it by number undoes that."""
        with self._database.writing() as db:
            version = self[number]
            if version.status == "accepted":
                raise ProjectError(
                    f"Version {version.number} is in use. Roll back before discarding it."
                )
            db.table("versions").update(version.number, {"discarded": True})
        return self[number]

    def bundle(self, version: Version) -> Bundle:
        """A version's model, with its types as they are called, coloured and retired today."""
        stored = Bundle.read(self._folder_of(version.number), self.folder / PARTS)
        types = {entity_type.id: entity_type for entity_type in Types(self._database)}
        rows = tuple(
            replace(
                row,
                name=t.name,
                parent=t.parent,
                retired=t.retired,
                colour=t.colour,
                description=t.description,
            )
            for row in stored.manifest.rows
            for t in [types[row.type_id]]
        )
        return Bundle(replace(stored.manifest, rows=rows), stored.parts)

    def read_json(self, version: Version, name: str) -> Any:
        path = self._folder_of(version.number) / name
        try:
            return json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise damaged(path, "it is missing or is not JSON") from error

    @contextmanager
    def one_writer(self) -> Iterator[None]:
        """Held by whoever adds or deletes versions. The system frees it if the holder is killed."""
        lock = FileLock(self._project / "update.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise BusyError(
                f"{self._project}: another update is running, and a project takes one at a time. "
                "Wait for it to finish, or cancel it."
            ) from error
        try:
            self._sweep()
            yield
        finally:
            try:
                self._sweep()
            finally:
                lock.release()

    def next_number(self) -> int:
        last = self._database.column("select seq from sqlite_sequence where name = 'versions'")
        return int(last[0]) + 1 if last else 1

    def write_files(self, bundle: Bundle, reports: Mapping[str, Any]) -> None:
        """The first half of adding a version. Until `register`, these files count as leftovers."""
        self.folder.mkdir(exist_ok=True)
        with atomic_folder(self._folder_of(bundle.manifest.version)) as folder:
            bundle.write(folder, self.folder / PARTS)
            for name, report in reports.items():
                (folder / name).write_text(json.dumps(report), encoding="utf-8")

    def register(
        self,
        bundle: Bundle,
        parent: Version | None,
        revision: int,
        method: str,
        details: Mapping[str, Any],
    ) -> Version:
        row = {
            "number": bundle.manifest.version,
            "parent": parent and parent.number,
            "revision": revision,
            "created_at": now(),
            "method": method,
            "type_ids": json.dumps([row.type_id for row in bundle.manifest.rows]),
            "details": json.dumps(details),
            "files": json.dumps(sorted(map(bundle.manifest.file_of, bundle.parts))),
        }
        with self._database.writing() as db:
            db.table("versions").insert(row)
        return self[bundle.manifest.version]

    def _folder_of(self, number: int) -> Path:
        return self.folder / f"v{number}"

    def _sweep(self) -> None:
        """Deletes what an interrupted update left: folders and parts that no version owns."""
        folders = {self._folder_of(n) for n in self._database.column("select number from versions")}
        for folder in {*self.folder.glob("v[0-9]*"), *self.folder.glob(".*.tmp")} - folders:
            shutil.rmtree(folder, ignore_errors=True)
        used = set(self._database.column("select value from versions, json_each(files)"))
        for part in self.folder.glob(f"{PARTS}/*"):
            if part.name not in used:
                part.unlink()
