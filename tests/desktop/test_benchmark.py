import json

from cilner_desktop.bench import material, stopwatch


def test_the_benchmark_works_the_window_through_every_stage(
    analyst, cli, tiny_encoder, monkeypatch
):
    """`analyst` keeps the window's helpers in this process."""
    monkeypatch.setattr(material, "MARKED_SENTENCES", 10)
    monkeypatch.setattr(material, "LONG_DOCUMENT_CHARACTERS", 5000)
    monkeypatch.setattr(stopwatch, "PASSAGES", 2)
    monkeypatch.setattr(stopwatch, "SECONDS_OF_TRAINING", 0)
    monkeypatch.setattr(stopwatch, "MOST_SECONDS_FOR_A_STAGE", 0.3)
    flags = "--documents", 100, "--encoder", tiny_encoder, "--json"
    timings = json.loads(cli("bench", "app", *flags).stdout)["timings"]
    assert timings["mark"]["times"] == timings["1 MB document: next passage"]["times"] == 2
    assert {"start: the first passage", "search", "stall during an update"} <= timings.keys()


def test_the_entities_benchmark_times_every_action(analyst, cli):
    report = json.loads(cli("bench", "entities", "--documents", 100, "--json").stdout)
    timed = {row["what"] for row in report["timings"] if row["worst_ms"] > 0}
    assert {"open", "sort", "search", "filter by a value"} <= timed
