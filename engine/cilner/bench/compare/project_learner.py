"""A row of cilner's own, through the public API."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import torch

# Imported here, so that no update's time includes it.
import transformers.modeling_utils  # noqa: F401

from cilner.bench.compare.job import Job
from cilner.bench.compare.learner import Update
from cilner.bench.compare.metrics import Relabeling
from cilner.bench.compare.rows import Row
from cilner.data import Document, Span
from cilner.progress import OnProgress
from cilner.project import Project


class ProjectLearner:
    def __init__(self, job: Job) -> None:
        self._job, self._row = job, Row.parse(job.run.row)
        resumes = job.run.steps and not self._row.is_joint
        self._project = Project(job.state) if resumes else self._start()

    def learn(self, step: int, documents: Sequence[Document], on_progress: OnProgress) -> Update:
        job, row = self._job, self._row
        if row.is_joint and len(self._project.documents):
            self.close()
            self._project = self._start()
        project = self._project
        project.import_documents(f"step {step}", documents)
        revision = project.versions.learnt_revision
        if torch.cuda.is_initialized():
            torch.cuda.reset_peak_memory_stats()
        version = project.update(
            method=row.method,
            memory=row.memory,
            without=row.without,
            settings=dict(row.settings),
            seed=job.run.seed,
            device=job.options.device,
            on_progress=on_progress,
        ).version
        relabeled = list(self._relabeled(version.parent, revision)) if version.parent else []
        device = torch.device(version.details["device"])
        if device.type != "cuda":
            return Update(version.number, device.type.upper(), relabeled)
        name, peak = torch.cuda.get_device_name(device), torch.cuda.max_memory_allocated(device)
        return Update(version.number, name, relabeled, peak // 10**6)

    def predict(self, version: int, texts: Iterable[str]) -> Iterator[list[Span]]:
        tagger = self._project.tagger(version, device=self._job.options.device)
        return tagger.predict(texts, nested=self._job.run.sequence.setting.nested)

    def keep(self, version: int) -> None:
        self._project.accept(version)
        self._project.prune(keep=0)

    def close(self) -> None:
        self._project.close()

    def _start(self) -> Project:
        job = self._job
        shutil.rmtree(job.state, ignore_errors=True)
        return Project.create(
            job.state, encoder=job.options.encoder, lang=job.run.sequence.setting.lang
        )

    def _relabeled(self, parent: int, revision: int) -> Iterator[Relabeling]:
        """An update saves what it relabeled as guesses of its parent."""
        guessed = defaultdict(list)
        for guess in self._project.guesses.find(version=parent):
            guessed[guess.document_id].append(guess.span)
        documents = self._project.documents
        for stored in documents.read(documents.find(held_out=False, taught_after=revision)):
            known = stored.merged() if self._row.memory == "all" else stored.since(revision)
            yield Relabeling(known, guessed[stored.id])
