"""Each of the other benchmarks, at the least size that reaches all its code."""

import json

from cilner import formats
from cilner.bench import gpu, scale
from corpus import FINANCE, TRAVEL, sentences, unmarked, write_jsonl


def test_adopt_scores_the_new_type_and_the_old_types_agreement(
    cli, hub_tagger, tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr("cilner.model.hub.ENGLISH_ENCODER", str(tiny_encoder))
    for seed, name in enumerate(("train", "test")):
        documents = sentences(FINANCE, 30, ["BANK"], seed)
        formats.write(documents, tmp_path / f"{name}.conll", "conll")
    general = write_jsonl(tmp_path / "general.jsonl", sentences(TRAVEL, 20, []))
    flags = "--general", general, "--sentences", 20, "--scored", 10, "--json"
    (row,) = json.loads(cli("bench", "adopt", hub_tagger, tmp_path / "BANK", *flags).stdout)
    assert (row["type"], row["marks"], row["scored_marks"]) == ("BANK", 20, 10)
    assert row["old_entities"] >= 10
    assert min(row["f1"], row["agreement"]) > 70


def test_correct_scores_the_corrected_text_like_text_and_the_agreement(cli, hub_tagger, tmp_path):
    known = ["PER", "LOC"]
    files = [
        write_jsonl(
            tmp_path / f"{seed}.jsonl", unmarked("Oslo", sentences(TRAVEL, 60, known, seed))
        )
        for seed in range(2)
    ]
    original = write_jsonl(tmp_path / "original.jsonl", sentences(["{PER} met {PER}."], 20, []))
    command = "bench", "correct", hub_tagger, *files, "--original", original, "--runs", 1
    (row,) = json.loads(cli(*command, "--as", "P*=PER,L*=LOC", "--json").stdout)
    assert row["before"] < row["after"] == row["agreement"] == 100
    assert row["like_before"] < row["like_after"]


def test_import_times_the_import_and_the_check(cli):
    rows = json.loads(cli("bench", "import", "--documents", 20, "--check", "--json").stdout)
    assert [(row["command"], row["documents"]) for row in rows] == [("import", 20), ("check", 20)]
    assert all(row["seconds"] > 0 for row in rows)


def test_scale_runs_the_cases_asked_for_at_a_share_of_their_size(cli, monkeypatch):
    monkeypatch.setattr(scale, "SENTENCES_A_STEP", 4)
    monkeypatch.setattr(scale, "RUNS_OF_HELP", 1)
    flags = "--only", "help,update,documents", "--share", 0.001, "--json"
    rows = json.loads(cli("bench", "scale", *flags).stdout)
    assert {row["case"]: row.get("size") for row in rows} == {
        "cilner --help": None,
        "cilner predict --help": None,
        "eleven updates": 2,
        "update: sentences": 10,
        "update: a long document": 5000,
        "predict: documents": 100,
        "nlp.pipe: documents": 100,
    }
    assert "no case" in cli("bench", "scale", "--only", "magic", fails=True).stderr


def test_gpu_runs_on_the_cpu_what_needs_no_card(cli, tiny_encoder, monkeypatch):
    monkeypatch.setattr(gpu, "SECONDS_TO_PREDICT", 0.001)
    # This check starts a process, which would spend ten seconds on imports.
    monkeypatch.delitem(gpu.gpu_checks.CHECKS, "the version loads with the GPU hidden")
    flags = "--device", "cpu", "--encoder", tiny_encoder, "--sentences", 20, "--json"
    report = json.loads(cli("bench", "gpu", *flags).stdout)
    outcomes = {check["check"]: check["outcome"] for check in report["checks"]}
    assert outcomes["the CPU gives the same answers"] == "passed"
    assert outcomes["training recovers from a full memory"] == "skipped"
    assert [row["words_a_second"] > 0 for row in report["timings"]] == [True]
