"""`cilner bench speed` runs, and compares like with like. No test here looks at a time."""

import json

from cilner.bench.speed import prediction
from corpus import MEDICINE, TRAVEL, sentences, write_jsonl


def test_it_reports_prediction_updates_and_types(
    cli, hub_tagger, tiny_encoder, tmp_path, monkeypatch
):
    # Each new process would spend ten seconds on imports.
    monkeypatch.setattr(prediction, "_in_new_process", lambda work, *given: work(*given))
    monkeypatch.setattr(prediction, "SPACY_PEER", "no_such_pipeline")
    file = write_jsonl(tmp_path / "text.jsonl", sentences(TRAVEL + MEDICINE, 40, ["PER", "LOC"]))
    bench = ("bench", "speed", file, "--model", hub_tagger, "--encoder", tiny_encoder)
    tables = json.loads(cli(*bench, "--sentences", 6, "--json").stdout)

    pipeline, default, limit, *_ = tables["prediction"]
    assert (pipeline["ratio"], default["agreement"], default["in_characters"]) == (1, 100, 100)
    assert limit["tagger"] == "limit in fp32"
    assert [{"f1", "total", "Saving"} <= row.keys() for row in tables["updates"]] == [True] * 2
    assert [row["types"] for row in tables["types"]] == [2, 2]
    assert "Lower --sentences" in cli(*bench, "--only", "updates", fails=True).stderr


def test_it_times_the_export_of_a_trained_model(cli, hub_tagger, trained, tmp_path, monkeypatch):
    monkeypatch.setattr(prediction, "_in_new_process", lambda work, *given: work(*given))
    monkeypatch.setattr(prediction, "SPACY_PEER", "no_such_pipeline")
    file = write_jsonl(tmp_path / "text.jsonl", sentences(TRAVEL, 6, ["PER", "LOC"]))
    export = trained.export(tmp_path / "out")
    bench = "bench", "speed", file, "--model", hub_tagger, "--only", "prediction", "--cpu-time"
    result = cli(*bench, "--usual", export, "--small", export, "--json")
    _, usual, other, limit, *_ = json.loads(result.stdout)["prediction"]
    assert usual["f1"] > 80 and usual["agreement"] is None and other["agreement"] == 100
    assert limit["tagger"] == "limit in fp32"
