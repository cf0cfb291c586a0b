"""Mentions from models that really run, where the other tests have a stand-in."""

import json

import pytest

from cilner import Project
from cilner.bench import mentions as benchmark
from cilner.rules import Rule
from corpus import MEDICINE, TRAVEL, sentences


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_an_adopted_models_mentions_are_its_predictions_and_the_marks(cli, hub_tagger, tmp_path):
    texts = [{"id": n, "text": d.text} for n, d in enumerate(sentences(TRAVEL + MEDICINE, 20, []))]
    texts.append({"id": "long", "text": "It rained in Oslo, and Anna left. " * 150})
    (tmp_path / "texts.jsonl").write_text("\n".join(map(json.dumps, texts)))
    marked = {"id": "m", "text": "Bo went from Oslo to Paris", "spans": [[21, 26, "LOC"]]}
    (tmp_path / "marked.jsonl").write_text(json.dumps(marked))
    with Project.create(tmp_path / "project", adopt=hub_tagger) as project:
        project.import_files(tmp_path / "texts.jsonl", tmp_path / "marked.jsonl")
        project.rules.add(Rule("never", "PER", "anna"), Rule("always", "LOC", "rained"))
        (guessed,) = project.predict([marked["text"]])
        predicted = json_lines(cli("predict", project, tmp_path / "texts.jsonl"))
        rows = json_lines(cli("mentions", project))
    listed = {(r["id"], r["start"], r["end"], r["type"]): r["score"] for r in rows}
    expected = {
        (line["id"], span["start"], span["end"], span["label"]): span["score"]
        for line in predicted
        for span in line["spans"]
    }
    assert len(expected) > 300 and (13, 17, "LOC") in [span.key for span in guessed]
    expected |= {("m", *span.key): span.score for span in guessed if span.label != "LOC"}
    assert listed == pytest.approx(expected | {("m", 21, 26, "LOC"): None}, abs=1e-3)


def test_the_benchmark_writes_each_format_and_times_rules(cli, tiny_encoder, monkeypatch):
    monkeypatch.setattr(benchmark, "NAMES", 200)
    monkeypatch.setattr(benchmark, "SENTENCES_TO_PREDICT", 20)
    flags = "--documents", 50, "--rules", 100, "--encoder", tiny_encoder, "--json"
    sizes = {r["case"]: r["size"] for r in json.loads(cli("bench", "mentions", *flags).stdout)}
    assert sizes["cilner mentions: csv"] == sizes["cilner mentions: xlsx"] == 100
    assert sizes["loading the rules, once"] == 100 and sizes["of that, matching"] > 0
