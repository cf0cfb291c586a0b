"""Fetching what has changed in Label Studio since the last pull, into a file."""

import json
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sized
from itertools import groupby
from typing import IO

from cilner import OnProgress, Stage
from cilner.formats import Source, json_records
from cilner_labelstudio.link import Visit
from cilner_labelstudio.server import PAGE, TASK_FIELDS, Json

TASKS_A_LOOK = 50


class Download:
    """Iterating gives the latest copy of each changed task. Only their ids stay in memory."""

    def __init__(self, visit: Visit, file: IO[bytes], on_progress: OnProgress) -> None:
        self._visit, self._file, self._on_progress = visit, file, on_progress
        self._server, self._id = visit.server, visit.link.id
        self._offsets: dict[int, int] = {}
        self._annotations: dict[int, int] = {}
        self.deleted: set[int] = set()

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[Json]:
        return map(self._read, sorted(self._offsets))

    def fetch_pages(self, since: float | None) -> None:
        total, _ = self._server.count(self._id, since)
        if total:
            self._keep(self._server.tasks(self._id, since=since), total)

    def fetch_snapshot(self) -> None:
        Stage(self._on_progress, "Waiting for the snapshot")
        with tempfile.TemporaryFile(dir=self._visit.project.path) as file:
            self._server.download_snapshot(self._id, file)
            records = json_records(Source(file, f"The snapshot of {self._visit.link.page}", None))
            self._keep(task for _, task in records)

    def reconcile(self, known: Mapping[int, Sized]) -> None:
        """Finds what leaves no date: deletions, and imports that were committed late.

        `known` holds each task's annotations as of the last pull. While the server's two totals
        match ours, there is nothing to find.
        """
        ours = {task: len(annotations) for task, annotations in known.items()} | self._annotations
        if self._server.count(self._id) == (len(ours), sum(ours.values())):
            return
        Stage(self._on_progress, "Looking for deletions")
        listed = self._server.tasks(self._id, "id,total_annotations")
        theirs = {task["id"]: task["total_annotations"] for task in listed}
        stale = [task for task, count in theirs.items() if ours.get(task) != count]
        self._keep(self._fetch_around(stale, PAGE))
        self.deleted = ours.keys() - theirs.keys()
        for task in self.deleted:
            self._offsets.pop(task, None)

    def look_up(self, ids: Collection[int]) -> list[Json]:
        """These tasks as they are now, if they still exist. They do not count as changed."""
        missing = sorted(set(ids) - self._offsets.keys() - self.deleted)
        at_hand = [self._read(task) for task in ids if task in self._offsets]
        return [*at_hand, *self._fetch_around(missing, TASKS_A_LOOK)]

    def _fetch_around(self, ids: Iterable[int], width: int) -> Iterator[Json]:
        """Nearby ids share a request, which also brings the tasks between them."""
        for _, nearby in groupby(ids, key=lambda task: task // width):
            group = list(nearby)
            yield from self._server.tasks(self._id, ids=range(group[0], group[-1] + 1))

    def _read(self, task: int) -> Json:
        self._file.seek(self._offsets[task])
        fields: Json = json.loads(self._file.readline())
        return fields

    def _keep(self, tasks: Iterable[Json], total: int | None = None) -> None:
        stage = Stage(self._on_progress, "Fetching tasks", total)
        for task in tasks:
            slim = {field: task.get(field) for field in TASK_FIELDS.split(",")}
            annotations = task.get("annotations") or ()
            self._annotations[task["id"]] = sum(not a.get("was_cancelled") for a in annotations)
            self._offsets[task["id"]] = self._file.seek(0, os.SEEK_END)
            self._file.write(json.dumps(slim).encode() + b"\n")
            stage.advance()
