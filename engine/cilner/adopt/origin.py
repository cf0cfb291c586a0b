"""Turns what `init --from` names into a first version."""

from dataclasses import replace
from pathlib import Path

from cilner.errors import InputError, ModelError, UnknownModelError
from cilner.messages import Flag, Message, Remedy
from cilner.model.bundle import Adoption, Bundle, LabelSpec, Manifest, holds_bundle
from cilner.model.hub import default_encoder
from cilner.model.licences import find_licence
from cilner.model.tagger import NO_FAMILY, AdoptedModel
from cilner.rules.tagger import load_tagger

# A narrower tagger is a far poorer encoder than the default one.
LEAST_WIDTH_TO_SHARE = 768


def load_origin(name: str, lang: str | None, encoder: str | None) -> Bundle:
    """A cilner export, a spaCy pipeline or a Hugging Face tagger. Its rows have no type ids yet."""
    from cilner.adopt.spacy_pipeline import SpacyPipeline, find_pipeline_folder
    from cilner.spacy_base import PIPE_NAME

    path = Path(name).expanduser()
    pipeline = find_pipeline_folder(name)
    for folder in (path, (pipeline or path) / PIPE_NAME):
        if holds_bundle(folder):
            return _from_export(name, Bundle.read(folder), lang, encoder)
    place = str(path.resolve()) if path.exists() else name
    model = SpacyPipeline.find(pipeline) if pipeline else _find_token_classifier(place)
    licence = model.licence or find_licence(place)
    adoption = Adoption(model.kind, path.resolve().name if path.exists() else name, licence)
    lang = lang or model.lang or "en"
    if encoder == place or (not encoder and _suits_new_types(model, lang)):
        encoder = adoption.name
    rows = tuple(LabelSpec(0, label, 0.0, adopted=label) for label in model.labels)
    return Bundle.of(
        Manifest(NO_FAMILY, 1, encoder or default_encoder(lang), lang, rows, adoption=adoption),
        model.to_parts(),
    )


def _from_export(name: str, bundle: Bundle, lang: str | None, encoder: str | None) -> Bundle:
    if any(part.endswith(".onnx") for part in bundle.parts):
        raise ModelError(
            Message(
                Flag("from", name),
                ": it is a fast or small export, which cannot learn. ",
                Remedy("Name a usual export", "export", {"fast": False, "small": False}),
                ".",
            )
        )
    if encoder and bundle.manifest.family != NO_FAMILY:
        remedy = Remedy("Keep that one", "init", {"encoder": False})
        raise InputError(
            Message(Flag("from", name), ": that export has its own encoder. ", remedy, ".")
        )
    # Loading it now finds any damage before a project is made.
    bundle = load_tagger(bundle, "cpu").to_bundle()
    lang, encoder = lang or bundle.manifest.lang, encoder or bundle.manifest.encoder
    return Bundle(replace(bundle.manifest, lang=lang, encoder=encoder), bundle.parts)


def _suits_new_types(model: AdoptedModel, lang: str) -> bool:
    """Whether its encoder should serve them too. That has been measured only in English."""
    return lang == "en" and getattr(model, "shareable_width", 0) >= LEAST_WIDTH_TO_SHARE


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
