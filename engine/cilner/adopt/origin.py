"""Turns what `init --from` names into a first version."""

from dataclasses import replace
from pathlib import Path

from cilner.errors import ModelError, UnknownModelError
from cilner.messages import Flag, Message, Remedy
from cilner.model.bundle import Adoption, Bundle, LabelSpec, Manifest, holds_bundle
from cilner.model.hub import default_encoder
from cilner.model.licences import find_licence
from cilner.model.tagger import NO_FAMILY, AdoptedModel
from cilner.rules.tagger import load_tagger


def load_origin(name: str, lang: str | None) -> Bundle:
    """A cilner export, a spaCy pipeline or a Hugging Face tagger. Its rows have no type ids yet."""
    from cilner.adopt.spacy_pipeline import SpacyPipeline, find_pipeline_folder
    from cilner.spacy_base import PIPE_NAME

    path = Path(name).expanduser()
    pipeline = find_pipeline_folder(name)
    for folder in (path, (pipeline or path) / PIPE_NAME):
        if holds_bundle(folder):
            if any(part.endswith(".onnx") for part in Bundle.read(folder).parts):
                raise ModelError(
                    Message(
                        Flag("from", name),
                        ": it is a fast or small export, which cannot learn. ",
                        Remedy("Name a usual export", "export", {"fast": False, "small": False}),
                        ".",
                    )
                )
            # Loading it now finds any damage before a project is made.
            bundle = load_tagger(Bundle.read(folder), "cpu").to_bundle()
            return Bundle(replace(bundle.manifest, lang=lang or bundle.manifest.lang), bundle.parts)
    place = str(path.resolve()) if path.exists() else name
    model = SpacyPipeline.find(pipeline) if pipeline else _find_token_classifier(place)
    licence = model.licence or find_licence(place)
    adoption = Adoption(model.kind, path.resolve().name if path.exists() else name, licence)
    lang = lang or model.lang or "en"
    rows = tuple(LabelSpec(0, label, 0.0, adopted=label) for label in model.labels)
    return Bundle.of(
        Manifest(NO_FAMILY, 1, default_encoder(lang), lang, rows, adoption=adoption),
        model.to_parts(),
    )


def _find_token_classifier(name: str) -> AdoptedModel:
    from cilner.adopt.hugging_face import TokenClassifier

    try:
        return TokenClassifier.find(name)
    except UnknownModelError as error:
        raise UnknownModelError(
            Message(
                Flag("from", name),
                ": it is no folder here, no installed spaCy pipeline, and no model on the "
                "Hugging Face Hub. Check the spelling, or install the pipeline first.",
            )
        ) from error
