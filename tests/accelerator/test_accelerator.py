"""The device path, on a strict fake accelerator. It needs a process of its own."""

import json
import subprocess
import sys
from pathlib import Path


def test_updates_predictions_and_exports_keep_to_the_device(
    tmp_path, tiny_encoder, hub_tagger, trained
):
    command = [sys.executable, "-m", "accelerator.drive", tmp_path, tiny_encoder, hub_tagger]
    report = json.loads(
        subprocess.check_output([*command, trained.path], cwd=Path(__file__).parents[1])
    )
    assert report["refused"] == ["mixed", "float64", "numpy", "indices"]
    for own in (report["default"], report["adopted"]):
        assert own["trained on"] == "fake:0" and own["predicted there"]
        assert own["device"] == own["cpu"] == own["export"]
        assert [0, 4, "PER"] in own["device"][0]
    assert report["learning-o"] == report["skd"] == ["fake:0", "fake:0"]
