"""The demo's steps: learn three types, add two more, and export."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cilner.demo.sample import FINISHED, FIRST, SECOND, create_sample, sample_folder
from cilner.drift.report import DriftReport
from cilner.progress import OnProgress, Stage, ignore_progress
from cilner.project import AnyPath, Project

EXPORT = "spacy-pipeline"


@dataclass(frozen=True, slots=True)
class DemoResult:
    project: Path
    drift: DriftReport
    """What the second step did to the types of the first."""
    export: Path


def run_demo(
    path: AnyPath | None = None,
    *,
    encoder: str | None = None,
    on_progress: OnProgress = ignore_progress,
    on_step: Callable[[str], None] = lambda description: None,
) -> DemoResult:
    """Runs the steps that the sample at `path`, by default a fresh one, has not been through.

    `on_step` is told in a sentence what begins. `on_progress` may raise `Cancelled`.
    """
    with create_sample(sample_folder() if path is None else path, encoder) as project:
        if not project.recall(FINISHED):
            _learn(project, on_progress, on_step)
            project.remember(FINISHED, True)
        on_step("Step 3 of 3: exporting a spaCy pipeline.")
        Stage(on_progress, "Exporting")
        export = project.export(project.path / EXPORT)
        return DemoResult(project.path, project.drift(), export)


def _learn(project: Project, on_progress: OnProgress, on_step: Callable[[str], None]) -> None:
    if project.versions.accepted is None:
        on_step(
            "Step 1 of 3: learning people, places and organisations "
            f"from {len(FIRST.read())} sentences."
        )
        project.update(accept=True, on_progress=on_progress)
    SECOND.add_to(project)
    if project.pending():
        on_step(
            f"Step 2 of 3: adding drugs and doses from {len(SECOND.read())} other sentences, "
            "in which nothing else is marked."
        )
        project.update(accept=True, on_progress=on_progress)
