"""A saved version answers as it did, however the constants for new models are changed."""

import json
from dataclasses import astuple, fields, replace

import pytest

from cilner import Span
from cilner.model.bundle import Bundle, LabelSpec, Manifest
from cilner.model.span.head import SpanConfig
from cilner.model.tagger import Tagger
from cilner.model.windows import WindowConfig

TEXTS = ["Carla Diaz flew to Cape Town and met Zbigniewa at noon. " * 14]
OTHER = {
    "head": SpanConfig((2, 3, 4, 5, 6, 7, 8, 12, 20), 2.0, 1, 0.4, 0.9, (1.0, -1.0, -1.0, 2.0)),
    "windows": WindowConfig(40, 2, 4, 2, 3, "Bo met"),
}


def scores(manifest, parts, change):
    settings = json.loads(parts["settings.json"])
    change(settings)
    changed = Bundle.of(manifest, {**parts, "settings.json": json.dumps(settings).encode()})
    return list(Tagger.from_bundle(changed, "cpu").candidates(TEXTS, floor=0.001))


@pytest.fixture
def saved(trained):
    bundle = trained.versions.bundle(trained.versions.accepted)
    return bundle.manifest, bundle.parts


def test_each_constant_is_read_from_the_version(saved):
    usual = scores(*saved, lambda settings: None)
    for group, config in OTHER.items():
        for name in {field.name for field in fields(config)} - {"adopted_context_words"}:
            other = {name: getattr(config, name)}
            assert scores(*saved, lambda s, g=group, o=other: s[g].update(o)) != usual, name


def test_new_defaults_change_no_saved_model_of_any_format(saved, monkeypatch):
    def as_in_format_3(settings):
        del settings["head"], settings["windows"]

    changes = (lambda settings: None, as_in_format_3)
    before = [scores(*saved, change) for change in changes]
    for config in OTHER.values():
        monkeypatch.setattr(type(config).__init__, "__defaults__", astuple(config))
        assert type(config)() == config
    assert [scores(*saved, change) for change in changes] == before


def test_the_decoder_takes_its_constant_and_adopted_thresholds_from_the_manifest():
    rows = (
        LabelSpec(1, "BANK", 0.1),
        LabelSpec(2, "LOC", 0.1),
        LabelSpec(3, "PER", 0, adopted="PER"),
    )
    bank, place, person = (
        Span(0, 15, "BANK", 0.6),
        Span(8, 15, "LOC", 0.9),
        Span(20, 22, "PER", 0.4),
    )
    usual = Manifest("spans", 1, "tiny", "en", rows)
    strict = replace(
        usual, enclosing_score=0.7, rows=(*rows[:2], replace(rows[2], adopted_threshold=0.5))
    )

    def decoded(manifest):
        return Tagger(Manifest.from_json(manifest.to_json(), ""), None).decode(
            [bank, place, person]
        )

    assert (decoded(usual), decoded(strict)) == ([bank, person], [place])
