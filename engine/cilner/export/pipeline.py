"""Exports a version as a spaCy pipeline that needs neither its project nor the network."""

import hashlib
import re
import unicodedata
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.util import get_minor_version_range

from cilner.about import __version__
from cilner.adopt.spacy_pipeline import SpacyPipeline
from cilner.errors import InputError, explain_disk_errors
from cilner.export.card import RULES_KEY, write_card
from cilner.export.component import CilnerRecognizer
from cilner.export.destination import export_folder
from cilner.export.fast import make_fast
from cilner.export.locate import record_export
from cilner.export.reports import FAST_KEY, SMALL_KEY
from cilner.export.storage import without_local_paths
from cilner.export.wheel import write_wheel
from cilner.fast.report import USUAL_AGREEMENT
from cilner.messages import Flag, Message
from cilner.model.bundle import Bundle, Manifest
from cilner.model.licences import find_licence
from cilner.progress import OnProgress, Stage, ignore_progress
from cilner.rules.tagger import bundle_rules
from cilner.small import LEAST_AGREEMENT
from cilner.spacy_base import PIPE_NAME, blank_pipeline
from cilner.versions.history import Version

if TYPE_CHECKING:
    from cilner.project import Project

__all__ = ["export_pipeline"]


def export_pipeline(
    project: "Project",
    version: Version,
    folder: Path,
    *,
    wheel: bool = False,
    fast: bool = False,
    small: bool = False,
    student: str | None = None,
    agreement: float | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Path:
    """Writes all of the pipeline or nothing, and returns its folder. A wheel goes inside it."""
    if agreement is None:
        agreement = LEAST_AGREEMENT if small else USUAL_AGREEMENT
    _check_options(fast, small, student, agreement)
    folder, bundle = folder.resolve(), project.versions.bundle(version)
    with explain_disk_errors(folder), export_folder(folder) as staging:
        measured: dict[str, Any] = {}
        if fast:
            bundle, fast_report = make_fast(bundle, project.documents, agreement, on_progress)
            measured[FAST_KEY] = asdict(fast_report)
        if small:
            from cilner.export.small import make_small

            bundle, small_report = make_small(project, bundle, student, agreement, on_progress)
            measured[SMALL_KEY] = asdict(small_report)
        Stage(on_progress, "Saving")
        licence, bundle = _licence(bundle.manifest), without_local_paths(bundle)
        nlp, position = _surroundings(bundle)
        rules = project.rules.compile()
        bundle = bundle_rules(bundle, rules)
        pipe = nlp.add_pipe(
            "cilner", PIPE_NAME, before=position if position < len(nlp.component_names) else None
        )
        assert isinstance(pipe, CilnerRecognizer)
        pipe.use(bundle)
        nlp.meta.update(_describe(project.path.name, bundle.manifest) | measured)
        nlp.meta["license"] = licence or ""
        nlp.meta[RULES_KEY] = dict(Counter(rule.action for rule in rules.rules))
        nlp.to_disk(staging)
        write_card(staging / "README.md", project, version, bundle.manifest, nlp.meta)
        if wheel:
            write_wheel(staging, nlp.meta)
    record_export(project.path, folder)
    return folder


def _check_options(fast: bool, small: bool, student: str | None, agreement: float) -> None:
    if fast and small:
        raise InputError("An export is either fast or small. Choose one, or make two exports.")
    if student is not None and not small:
        raise InputError(Message(Flag("student", student), ": only a small export has a student."))
    if not 0 <= agreement <= 100:
        wrong = Flag("agreement", f"{agreement:g}")
        raise InputError(Message(wrong, ": it is an F1, so give a number from 0 to 100."))


def _licence(manifest: Manifest) -> str | None:
    if manifest.adoption and manifest.encoder_is_adopted:
        return manifest.adoption.licence
    return find_licence(manifest.encoder)


def _surroundings(bundle: Bundle) -> tuple[Language, int]:
    """The pipeline that the cilner pipe goes into, and its place there.

    In an adopted pipeline it stands in for `ner`, after any rulers, so that they win.
    """
    adoption = bundle.manifest.adoption
    if not adoption or adoption.kind != SpacyPipeline.kind:
        return blank_pipeline(bundle.manifest.lang), 0
    adopted = SpacyPipeline.from_parts(bundle.parts)
    nlp = adopted.nlp
    last = max(map(nlp.component_names.index, (*adopted.recognisers, *adopted.rulers)))
    for name in adopted.recognisers:
        nlp.remove_pipe(name)
    nlp.meta.pop("performance", None)
    return nlp, last + 1 - len(adopted.recognisers)


def _describe(project_name: str, manifest: Manifest) -> dict[str, Any]:
    plain = unicodedata.normalize("NFKD", project_name).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]+", plain.lower())
    digest = hashlib.sha256(manifest.to_json().encode()).hexdigest()
    return {
        "name": "_".join(["cilner", *(words or ["model"])])[:40].rstrip("_"),
        # The letter keeps a hash of digits alone from being read, and shortened, as a number.
        "version": f"{manifest.version}.0.0+h{digest[:8]}",
        "description": f"Named entities: {', '.join(manifest.labels)}.",
        "requirements": [f"cilner{get_minor_version_range(__version__)}"],
    }
