"""`cilner labelstudio pull` and `push`."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import typer

from cilner import Project
from cilner.cli import progress_bar, say, show, show_json, show_update, split_names, warn
from cilner.messages import Message, Remedy
from cilner.text import plural
from cilner_labelstudio import pull as pulling
from cilner_labelstudio.console import can_ask
from cilner_labelstudio.history import FIRST_USE, Answer, History, UnknownHistoryError
from cilner_labelstudio.link import require_link
from cilner_labelstudio.server import Server

MOST_NOTES_SHOWN = 50


def pull(
    path: Path,
    checked_for: Sequence[str] | None,
    from_first_use: bool,
    snapshot: bool,
    train: bool | None,
    timeout: float,
    as_json: bool,
) -> None:
    project = Project(path)
    with Server.at(require_link(project).url, timeout) as server:

        def attempt(answer: Answer | None) -> pulling.PullReport:
            with progress_bar() as on_progress:
                return pulling.pull(
                    project, server, checked_for=answer, snapshot=snapshot, on_progress=on_progress
                )

        try:
            report = attempt(FIRST_USE if from_first_use else checked_for)
        except UnknownHistoryError as error:
            if as_json:
                show_json({"question": error.history.to_json()})
            if not can_ask(as_json):
                raise
            report = attempt(_ask(error.history))
    _remark_on(report)
    can_train = not project.versions.accepted and bool(project.pending())
    if not as_json:
        show(report.summary())
        for types, count in report.checked_for.items():
            show(f"  Checked for {types}: {plural(count, 'annotation')}.")
        if report.new_types:
            show(f"  New types: {', '.join(report.new_types)}.")
        for remark in report.remarks:
            show(f"  {remark}")
    version = _train_first(project, train, report, as_json) if can_train else None
    if as_json:
        more = {"trained": version, "can_train_first": can_train and version is None}
        show_json({**asdict(report), "summary": report.summary(), **more})


def push(
    path: Path,
    count: int,
    only: Sequence[str] | None,
    whole_documents: bool,
    audit: bool,
    timeout: float,
    as_json: bool,
) -> None:
    from cilner_labelstudio.auditing import push_audit
    from cilner_labelstudio.push import push

    send = push_audit if audit else partial(push, whole_documents=whole_documents)
    project = Project(path)
    with Server.at(require_link(project).url, timeout) as server, progress_bar() as on_progress:
        report = send(project, server, count=count, only=only, on_progress=on_progress)
    if as_json:
        return show_json({**asdict(report), "summary": report.summary()})
    if report.added:
        show(f"Added to the labels in Label Studio: {', '.join(report.added)}.")
    return show(report.summary())


def _ask(history: History) -> Answer:
    say(history.describe())
    say("Name the labels that all of them were checked for, with commas between.")
    question = "Or press Enter, and each label counts from its first mark on"
    return split_names(typer.prompt(question, "", show_default=False, err=True)) or FIRST_USE


def _remark_on(report: pulling.PullReport) -> None:
    losses_first = sorted(report.notes, key=lambda note: note.kind == "repaired")
    for note in losses_first[:MOST_NOTES_SHOWN]:
        say(str(note))
    if (more := len(report.notes) - MOST_NOTES_SHOWN) > 0:
        say(f"And {plural(more, 'more note')}.")
    if report.conflicts:
        warn(
            f"Annotators or sources disagree on {plural(report.conflicts, 'document')}. "
            "A disputed span is not learnt until it is settled, in Label Studio or in the app."
        )
    if report.relearn:
        warn(
            Message(
                "The accepted version has learnt from annotations that were since edited or "
                "deleted. If that matters, ",
                Remedy("learn those types afresh", "update", {"relearn": report.relearn}),
                ".",
            )
        )


def _train_first(
    project: Project, train: bool | None, report: pulling.PullReport, as_json: bool
) -> int | None:
    offer = f"Train a first version on {', '.join(project.pending())} now?"
    if train is None and report.history and can_ask(as_json):
        train = typer.confirm(offer, default=True, err=True)
    if not train:
        if not as_json:
            say("No version is accepted yet. Pull again with --train to train a first one.")
        return None
    with progress_bar() as on_progress:
        result = project.update(accept=True, on_progress=on_progress)
    if not as_json:
        show_update(result)
    for warning in result.warnings:
        warn(warning)
    return result.version.number
