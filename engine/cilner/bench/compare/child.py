"""One run, in a process of its own. A kill at any moment loses at most the step in hand."""

import os
import shutil
from contextlib import closing
from dataclasses import replace
from time import monotonic, process_time

from filelock import FileLock

from cilner.bench.compare.job import Job
from cilner.bench.compare.learner import Learner, Update
from cilner.bench.compare.metrics import Scores, count_relabeling, pooled
from cilner.bench.compare.protocols import marked_only_for, mentioning
from cilner.bench.compare.results import Step
from cilner.bench.compare.rows import JOINT, Row
from cilner.bench.compare.sequence import read_part
from cilner.bench.memory import forget_peak, peak_megabytes
from cilner.data import Document
from cilner.drift.scoring import Counts, evaluate
from cilner.errors import Cancelled
from cilner.progress import OnProgress, Progress
from cilner.text.plural import plural


def run_job(job: Job) -> None:
    parent = os.getppid()

    def stop_if_orphaned(progress: Progress) -> None:
        if os.getppid() != parent:
            raise Cancelled

    # The process of a benchmark that was killed may not have noticed yet.
    with FileLock(job.folder / "lock"):
        job = job.as_saved()
        if not job.run.finished:
            # Results may have been brought from another machine, without the weights.
            if job.run.steps and not job.state.is_dir() and not Row.parse(job.run.row).is_joint:
                job = replace(job, run=replace(job.run, steps=()))
                job.results.save(job.run)
            _take_steps(job, stop_if_orphaned)
        if not job.options.keep:
            shutil.rmtree(job.state, ignore_errors=True)


def _take_steps(job: Job, on_progress: OnProgress) -> None:
    run, row = job.run, Row.parse(job.run.row)
    last = len(run.sequence.tasks) - 1
    test = read_part(job.texts, "test")
    with closing(_open_learner(job, row)) as learner:
        if run.steps and not row.is_joint:
            learner.keep(run.steps[-1].version)
        for number in range(last if row.name == JOINT else run.steps_done, last + 1):
            step = _learn(job, learner, number, on_progress)
            if number == last or not job.options.last_only:
                step = replace(step, scores=_score(job, learner, step, test))
            run = replace(run, steps=(*run.steps, step))
            # Saved first: until then, a process that resumes needs the version before.
            job.results.save(run)
            if number < last or job.options.keep:
                learner.keep(step.version)


def _open_learner(job: Job, row: Row) -> Learner:
    if row.is_spacy:
        from cilner.bench.compare.spacy_learners import open_spacy_learner

        return open_spacy_learner(job)
    from cilner.bench.compare.project_learner import ProjectLearner

    return ProjectLearner(job)


def _learn(job: Job, learner: Learner, number: int, on_progress: OnProgress) -> Step:
    sequence = job.run.sequence
    first = 0 if Row.parse(job.run.row).is_joint else number
    documents = [d for step in range(first, number + 1) for d in read_part(job.texts, step)]
    labels = frozenset(label for task in sequence.tasks[first : number + 1] for label in task)
    marked = [marked_only_for(labels, document) for document in documents]
    forget_peak()
    started, cpu_started = monotonic(), process_time()
    update = learner.learn(number, marked, on_progress)
    seconds, cpu_seconds = monotonic() - started, process_time() - cpu_started
    can_be_scored = sequence.fully_marked and update.relabeled
    old = sequence.types_until(number - 1)
    return Step(
        number,
        update.version,
        round(seconds, 2),
        _describe_machine(update.device, job.options.jobs),
        peak_megabytes(),
        update.gpu_mb,
        relabeled=_score_relabeling(update, documents, old) if can_be_scored else None,
        cpu_seconds=round(cpu_seconds, 2),
    )


def _describe_machine(device: str, jobs: int) -> str:
    words = [device]
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        words.append(plural(int(threads), "CPU thread"))
    return ", ".join([*words, f"{plural(jobs, 'run')} at a time"])


def _score_relabeling(
    update: Update, documents: list[Document], old: list[str]
) -> tuple[Counts, Counts]:
    truth = {document.text: document for document in documents}
    pairs = [count_relabeling(r, truth[r.known.text], old) for r in update.relabeled]
    return pooled(pair[0] for pair in pairs), pooled(pair[1] for pair in pairs)


def _score(job: Job, learner: Learner, step: Step, test: list[Document]) -> Scores:
    """Types of later steps count as no entity."""
    sequence = job.run.sequence
    labels = frozenset(sequence.types_until(step.number))
    scored = mentioning(labels, test) if sequence.setting.test_protocol == "filter" else test
    marked = (marked_only_for(labels, document) for document in scored)
    found = learner.predict(step.version, [document.text for document in scored])
    counts = evaluate(step.version, zip(marked, found, strict=True), labels, {}).types
    tasks = sequence.tasks[: step.number + 1]
    return [[counts.get(label, Counts()) for label in task] for task in tasks]
