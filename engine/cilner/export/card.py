"""The model card of an export. It holds names and numbers, and never a document's text."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cilner.about import __version__
from cilner.adopt.corrections import is_correction
from cilner.drift import wording
from cilner.drift.report import DriftReport
from cilner.export.reports import report_in
from cilner.export.wheel import package_name
from cilner.messages import Message
from cilner.model.bundle import Manifest
from cilner.small.report import SmallReport
from cilner.text.plural import plural
from cilner.versions.history import Version

if TYPE_CHECKING:
    from cilner.project import Project

RULES_KEY = "cilner_rules"
_USE = """```python
import spacy

nlp = spacy.load(PATH_OF_THIS_FOLDER)  # or, if its wheel is installed: spacy.load("{package}")
for ent in nlp(text).ents:
    print(ent.text, ent.label_, ent._.cilner_score)
```"""


def write_card(
    path: Path, project: "Project", version: Version, manifest: Manifest, meta: Mapping[str, Any]
) -> None:
    lineage = [version]
    while lineage[0].parent is not None:
        lineage.insert(0, project.versions[lineage[0].parent])
    report = project.drift(version.number)
    licence = (
        meta["license"] or "not known here: check the base model's terms before you share this"
    )
    blocks = [
        f"# {package_name(meta)} {meta['version']}",
        f"A spaCy pipeline for named entities, exported by cilner {__version__}. "
        f"It needs `{meta['requirements'][0]}` installed, and no network.",
        _USE.format(package=package_name(meta)),
        "## Types",
        _types(manifest, lineage),
        "## Scores",
        *_audit(report),
        *_scores(report),
        *_drift(report),
        *_rules(meta[RULES_KEY]),
        *_fast_or_small(meta),
        "## History",
        _history(lineage),
        "## Base model",
        f"{_escape(manifest.encoder)}. Its licence is {_escape(licence)}. The weights here derive "
        "from it, and from the marked text, whose own terms may also apply.",
    ]
    if adoption := manifest.adoption:
        terms = adoption.licence or "not known here"
        form = "rebuilt for speed" if adoption.kind.startswith("fast") else "unchanged"
        blocks.append(
            f"It holds that tagger {form}."
            if manifest.encoder_is_adopted
            else f"It also holds {_escape(adoption.name)}, {form}. Its licence is {_escape(terms)}."
        )
        if any(map(is_correction, manifest.parts)):
            blocks.append(
                "Corrections are added to that model's answers. They hold vectors of single words "
                "of the marked text, from which those words could be recovered."
            )
    path.write_text("\n\n".join(blocks) + "\n", encoding="utf-8", newline="\n")


def _types(manifest: Manifest, lineage: Sequence[Version]) -> str:
    return _table(
        ("type", "description", "a kind of", "since version", "threshold"),
        (
            (
                row.name,
                row.description,
                row.parent or "",
                next((v.number for v in lineage if row.name in v.types), ""),
                f"{row.threshold:.2f}",
            )
            for row in manifest.rows
            if not row.retired
        ),
    )


def _audit(report: DriftReport) -> list[str]:
    if not report.audit:
        return ["No audit has scored this version on the project's whole corpus."]
    return [
        f"{wording.audit_caption(report.audit)} {wording.WHY_SCORES_DIFFER}",
        _table(*wording.audit_table(report.audit)),
        *(_escape(Message(note).plain) for note in report.audit.notes),
    ]


def _scores(report: DriftReport) -> list[str]:
    scores = {label: drift.after for label, drift in report.types.items()}
    scores |= {label: new.score for label, new in report.new_types.items()}
    if not any(scores.values()):
        return ["Not measured: the project held out no marked text when this version was made."]
    rows: list[Sequence[object]] = []
    for label, score in scores.items():
        if score is None:
            rows.append((label, "", "", wording.NOT_MEASURED, "", 0))
            continue
        counts = score.counts
        shares = map(wording.points, (counts.precision, counts.recall, counts.f1))
        rows.append(
            (label, *shares, " to ".join(map(wording.points, score.interval)), counts.marks)
        )
    return [
        f"Exact matches on {report.held_out_passages:,} held-out passages, as they were marked "
        "when this version was made. Text of another kind will score lower.",
        _table(("type", "precision", "recall", "F1", "95% interval", "marks"), rows),
        *map(_escape, report.notes),
    ]


def _drift(report: DriftReport) -> list[str]:
    if report.parent is None:
        return []
    return [
        "## Drift",
        f"What became of the entities of version {report.parent}, "
        f"in {len(report.observations):,} passages.",
        _table(
            ("type", *wording.SCORE_HEADINGS, *wording.OUTCOME_NAMES.values()),
            (
                (drift.label, *wording.score_cells(drift), *drift.outcomes.values())
                for drift in (*report.types.values(), report.overall)
            ),
        ),
        *(f"**Warning.** {_escape(warning)}" for warning in report.warnings),
    ]


def _rules(counts: Mapping[str, int]) -> list[str]:
    if not counts:
        return []
    listed = " and ".join(plural(counts[action], f'"{action}" rule') for action in sorted(counts))
    return [
        "## Rules",
        f"It applies {listed} to the model's output. **Their phrases are in this export**, in "
        "`cilner/parts/*-rules.json`, and may come from the project's text. The scores above "
        "are without rules.",
    ]


def _fast_or_small(meta: Mapping[str, Any]) -> list[str]:
    if not (report := report_in(meta)):
        return []
    measured = "\n".join(f"- {line}" for line in report.describe())
    runs = "It runs on ONNX Runtime, and needs no torch. The scores above are the source version's."
    if isinstance(report, SmallReport):
        taught = "It is a student of that version, whose licence may also apply."
        return ["## Small export", f"{runs} {taught}", measured, _table(*report.table())]
    return ["## Fast export", runs, measured]


def _history(lineage: Sequence[Version]) -> str:
    rows = []
    for version in lineage:
        details = version.details
        marks = Counter(details.get("marks", {})).most_common()
        rows.append(
            (
                version.number,
                version.created_at[:10],
                version.method,
                details.get("documents", 0),
                details.get("replayed", 0),
                ", ".join(f"{label} {count:,}" for label, count in marks),
            )
        )
    return _table(("version", "made", "method", "new documents", "replayed", "new marks"), rows)


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *([_escape(str(c)) for c in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _escape(text: str) -> str:
    """Markdown shows the result as the text, on one line. An underscore inside a word is safe."""
    return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
