import json

import corpus
from cilner import Document, Span
from cilner.bench.audit.predictions import Predicted
from cilner.model.bundle import LabelSpec, Manifest
from scripted import Scripted, mentions, sentences


def test_on_a_made_up_corpus_the_intervals_hold_and_beat_random_passages(cli, tmp_path):
    texts = sentences(3000)
    manifest = Manifest("scripted", 1, "none", "en", (LabelSpec(1, "DRUG", 0.5),))
    candidates = [
        [[Span(start, end, "DRUG", score) for start, end, _, score in spans] for spans in found]
        for found in (Scripted(["DRUG"], 1.0, seed).score(texts, [0.002]) for seed in (0, 1))
    ]
    documents = [Document(text, tuple(mentions(text, ["DRUG"]))) for text in texts]
    Predicted(documents, [[], []], [manifest] * 2, candidates).save(kept := tmp_path / "kept.json")
    run = cli("bench", "audit", "unread", "--keep", kept, "--draws", 12, "--json")
    rows = {row["scenario"]: row for row in json.loads(run.stdout)}
    audit, at_random = rows.pop("the audit"), rows.pop("as many random passages")
    assert audit["mean error"] < min(6, at_random["mean error"] / 3) and audit["width"] < 30
    assert audit["holds %"] >= 90
    assert all(row["holds %"] >= 75 for row in rows.values()), rows
    assert rows["stopped halfway"]["width"] > audit["width"] > rows["a second draw added"]["width"]


def test_it_trains_its_own_versions(cli, tiny_encoder, tmp_path):
    path = corpus.write_jsonl(tmp_path / "all.jsonl", corpus.sentences(corpus.TRAVEL, 400, ["LOC"]))
    run = cli("bench", "audit", path, "--encoder", tiny_encoder, "--draws", 1, "--passages", 10)
    assert "the next version, on the same audit" in run.stdout
