"""`cilner bench field`, on a made-up corpus."""

import json

from corpus import MEDICINE, TRAVEL, sentences, write_jsonl


def test_rounds_are_scored_on_untouched_text_beside_a_peer(cli, tmp_path, tiny_encoder):
    types = ["PER", "LOC", "DRUG"]
    documents = [*sentences(TRAVEL, 110, types), *sentences(MEDICINE, 50, types)]
    file, plot = write_jsonl(tmp_path / "all.jsonl", documents), tmp_path / "rounds.svg"
    flags = ["--types", "DRUG", "--rounds", 1, "--passages", 30, "--seeds", 1, "--peer"]
    result = cli(
        "bench", "field", file, *flags, "--encoder", tiny_encoder, "--plot", plot, "--json"
    )
    (row,) = json.loads(result.stdout)
    assert (row["round"], row["passages"]) == (1, 30)
    assert 0 < row["marks"] <= 30
    assert row["scored_marks"] > 5
    assert min(row["f1"], row["suggestions_f1"], row["old_f1"]) > 60
    assert 0 <= row["peer_f1"] <= 100
    assert "fine-tuned tagger" in plot.read_text("utf-8")


def test_a_corpus_or_plot_that_cannot_serve_is_refused_at_once(cli, tmp_path):
    file = write_jsonl(tmp_path / "one.jsonl", sentences(TRAVEL, 30, ["PER"]))
    assert "at least two" in cli("bench", "field", file, fails=True).stderr
    assert ".svg" in cli("bench", "field", file, "--plot", tmp_path / "x.doc", fails=True).stderr
