"""The commands that tell how good each type is, and that set thresholds by it."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import cilner
from cilner.cli.drift import show_audit
from cilner.cli.options import AsJson, ProjectPath, VersionName, split_names
from cilner.cli.output import progress_bar, say, show, show_json, show_records, show_table, warn
from cilner.errors import InputError
from cilner.text.plural import plural

if TYPE_CHECKING:
    from cilner.audit import AuditPassage, Curve, Estimate

SHOWN_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def register(app: Typer) -> None:
    for command in (audit, thresholds):
        app.command()(command)


def audit(
    project: ProjectPath,
    types: Annotated[
        str | None, Option(metavar="A,B", help="By default, those audited or last added.")
    ] = None,
    draw: Annotated[
        int | None,
        Option(
            "--draw",
            "--passages",
            metavar="N",
            min=0,
            help="Have this many passages waiting. By default 100, if a type has none yet.",
        ),
    ] = None,
    version: VersionName = None,
    against: Annotated[
        str | None, Option(metavar="N", help="Compare with this version, and draw for that.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="For a repeatable draw.")] = None,
    release: Annotated[
        bool, Option("--release", help="Show the cost of giving the audit's text to training.")
    ] = False,
    yes: Annotated[bool, Option("--yes", help="With --release, do it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draw passages to check, and estimate each type's scores on the whole corpus."""
    from cilner.audit import USUAL_PASSAGES

    with cilner.Project(project) as opened:
        if release:
            _release(opened, yes, as_json)
            return
        named = split_names(types) or None
        wanted = [opened.types[n].name for n in named or opened.audit.usual_types(version)]
        if draw is None:
            wanted = [name for name in wanted if name not in opened.audit.types]
        with progress_bar() as on_progress:
            if wanted and draw != 0:
                opened.audit.draw(
                    wanted,
                    draw or USUAL_PASSAGES,
                    version=version,
                    against=against,
                    seed=seed,
                    on_progress=on_progress,
                )
            report = opened.audit.estimate(
                named, version=version, against=against, on_progress=on_progress
            )
        waiting = opened.audit.waiting(named)
        if as_json:
            show_json(report.to_json() | {"to_check": _with_texts(opened, waiting)})
        else:
            if report.types:
                show_audit(report)
                show()
            show_table(
                ("type", "what to do next"),
                ((label, advice.message) for label, advice in report.advice.items()),
            )
        for note in report.notes:
            warn(note)
        if waiting:
            labels = ", ".join(dict.fromkeys(name for p in waiting for name in p.types))
            say(
                f"{plural(len(waiting), 'passage')} to check for {labels}: on the Quality page of "
                f"`cilner app {project}`, or after `cilner labelstudio push {project} --audit`."
            )
        newest = opened.versions.newest()
        if version is None and newest.status == "candidate" and newest.number != report.version:
            say(f"This is version {report.version}. For the candidate: --version {newest.number}")


def thresholds(
    project: ProjectPath,
    label: Annotated[str | None, Argument(metavar="[TYPE]", help="By default, list all.")] = None,
    score: Annotated[
        float | None, Argument(metavar="[SCORE]", help="The new threshold, up to 1.")
    ] = None,
    precision: Annotated[
        float | None, Option(metavar="P", min=1, max=100, help="Aim at this precision or more.")
    ] = None,
    recall: Annotated[
        float | None, Option(metavar="R", min=1, max=100, help="Aim at this recall or more.")
    ] = None,
    best: Annotated[bool, Option("--best", help="Aim at the highest F1.")] = False,
    version: VersionName = None,
    accept: Annotated[bool, Option("--accept", help="Accept the new version.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what other thresholds would do to a type, or set one. Nothing is trained."""
    aims = sum(aim is not None for aim in (score, precision, recall)) + best
    if aims > 1 or (aims and label is None):
        raise InputError("Name a type, and one of a score, --precision, --recall and --best.")
    with cilner.Project(project) as opened:
        if label is None:
            rows = opened.audit.thresholds(version).items()
            show_records(({"type": name, "threshold": value} for name, value in rows), as_json)
            return
        label, point = opened.types[label].name, None
        if score is None:
            with progress_bar() as on_progress:
                curve = opened.audit.curve(label, version=version, on_progress=on_progress)
            if not aims:
                _show_curve(curve, as_json)
                return
            point = _aim(curve, precision, recall)
            score = point.threshold
        made = opened.audit.set_thresholds({label: score}, version=version, accept=accept)
    if as_json:
        show_json(made.to_json() | {"estimate": point and point.to_json()})
    else:
        before, after = made.details["thresholds"][label]
        show(f"Version {made.number} gives {label} a threshold of {after:g}, not {before:g}.")
        if point:
            _show_points([point], None)
    if not accept:
        say(f"Version {made.number} is a candidate. To use it: cilner accept {project}")


def _release(project: "cilner.Project", is_meant: bool, as_json: bool) -> None:
    result = project.audit.release(dry_run=not is_meant)
    if as_json:
        show_json({"released": is_meant, "passages": result.passages, "marks": result.marks})
    (say if as_json else show)(result.cost)
    say(
        "The audit is released." if is_meant else "Nothing was changed. To release them, add --yes."
    )


def _with_texts(project: "cilner.Project", passages: list["AuditPassage"]) -> list[object]:
    texts = {d.id: d.text for d in project.documents.read({p.document_id for p in passages})}
    return [p.to_json() | {"text": texts[p.document_id][p.start : p.end]} for p in passages]


def _aim(curve: "Curve", precision: float | None, recall: float | None) -> "Estimate":
    if precision is not None:
        return curve.at_least("precision", precision / 100)
    return curve.best() if recall is None else curve.at_least("recall", recall / 100)


def _show_curve(curve: "Curve", as_json: bool) -> None:
    if as_json:
        show_json([point.to_json() for point in curve.points])
        return
    shown = {*SHOWN_THRESHOLDS, curve.threshold, curve.best().threshold}
    show(f"{curve.label} on the whole corpus, estimated by the audit.", "bold")
    _show_points([point for point in curve.points if point.threshold in shown], curve)


def _show_points(points: list["Estimate"], curve: "Curve | None") -> None:
    from cilner.drift.wording import estimate_cells

    remarks = {curve.best().threshold: "best F1", curve.threshold: "in use"} if curve else {}
    show_table(
        ("threshold", "precision", "recall", "F1 (95%)", "marks", "predicted", ""),
        (
            (f"{p.threshold:g}", *estimate_cells(p)[:4], p.predicted, remarks.get(p.threshold))
            for p in points
        ),
        numbers=range(6),
    )
