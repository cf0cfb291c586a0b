"""Drift reports and scores in a terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

from cilner.cli.output import say, show, show_table
from cilner.text.plural import plural

if TYPE_CHECKING:
    from cilner.drift.estimates import AuditReport
    from cilner.drift.report import DriftReport, TypeDrift
    from cilner.drift.scoring import Evaluation


def show_drift(report: "DriftReport", sentences: int) -> None:
    from cilner.drift import judge, wording

    size = f"{plural(len(report.observations), 'passage')}, {report.held_out_passages} held out"
    against = "" if report.parent is None else f" against version {report.parent}"
    show(f"Version {report.version}{against} ({size}).", "bold")
    show("\n".join([judge(report).message, *report.notes]))
    if report.audit:
        show()
        show_audit(report.audit)
        for note in report.audit.notes:
            show(note)
        show(f"\nOn the sample's held-out marks. {wording.WHY_SCORES_DIFFER}")
    if report.new_types:
        show()
        show_table(
            ("new type", "F1 (95%)", "marks", "found"),
            ((new.label, *wording.new_type_cells(new)) for new in report.new_types.values()),
            numbers=range(1, 4),
        )
    if report.parent is not None:
        rows = [*report.types.values(), report.overall]
        show()
        show_table(
            ("old type", *wording.SCORE_HEADINGS),
            ((drift.label, *wording.score_cells(drift)) for drift in rows),
            numbers=range(1, 6),
        )
        show()
        show_table(
            ("old type", *wording.OUTCOME_NAMES.values()),
            ((drift.label, *drift.outcomes.values()) for drift in rows if drift.changes),
            numbers=range(1, 7),
        )
    if sentences:
        for drift in report.types.values():
            _show_sentences(drift, sentences)
    if report.rules and not report.audit:
        say(wording.without_rules(report.rules))


def show_audit(report: "AuditReport") -> None:
    from cilner.drift import wording

    show(wording.audit_caption(report), "bold")
    show_table(*wording.audit_table(report), numbers=range(1, 8))


def show_evaluation(result: "Evaluation", file: Path | None) -> None:
    from cilner.drift import wording

    if result.audit:
        show_audit(result.audit)
        show("".join(f"{note}\n" for note in result.audit.notes))
    if result.audit and not result.documents:
        return
    where = f"of {file}" if file else "held out, as they are marked now"
    show(f"Version {result.version} on {plural(result.documents, 'document')} {where}.", "bold")
    rows = [
        (label, *map(wording.points, (c.precision, c.recall, c.f1)), c.marks, _caveat(c.marks))
        for label, c in [*result.types.items(), ("micro", result.micro)]
    ]
    show_table(
        ("type", "precision", "recall", "F1", "marks", ""),
        [*rows, ("macro", None, None, wording.points(result.macro_f1), None, None)],
        numbers=range(1, 5),
    )
    if result.not_measured:
        show(f"Not measured: {', '.join(result.not_measured)}.")
    if result.audit:
        show(wording.WHY_SCORES_DIFFER)
    if not file:
        show("Drift and the model card score a sample of them, as marked at the update.")
    if result.rules:
        show(wording.with_rules(result.rules))


def _caveat(marks: int) -> str | None:
    from cilner.drift import FEWEST_MARKS

    return "too few marks to tell" if marks < FEWEST_MARKS else None


def _show_sentences(drift: "TypeDrift", most: int) -> None:
    from cilner.drift import wording

    for outcome, name in wording.OUTCOME_NAMES.items():
        changes = [change for change in drift.changes if change.outcome == outcome]
        if changes and outcome != "kept":
            show(f"\n{drift.label}, {name} ({len(changes)})", "bold")
            for change in changes[:most]:
                left, entity, right = wording.in_context(change, characters=40)
                show(
                    " ".join(f"{left}[{entity}]{right}".split()).join(
                        ("  ", f"   {wording.fate(change)}")
                    )
                )
