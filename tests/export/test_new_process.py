import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import corpus


def test_an_export_runs_moved_offline_as_a_wheel_and_in_workers(updated, tmp_path, tiny_encoder):
    texts = [document.text for document in corpus.sentences(corpus.MEDICINE, 19, [])]
    texts.append(" ".join(texts * 4))
    expected = [
        [[text[span.start : span.end], span.label] for span in spans]
        for text, spans in zip(texts, updated.predict(texts), strict=True)
    ]
    moved = updated.export(tmp_path / "out", wheel=True).rename(tmp_path / "moved")
    with zipfile.ZipFile(next(moved.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site-packages")
    updated.close()
    shutil.rmtree(updated.path)
    environment = {
        "PYTHONPATH": str(tmp_path / "site-packages"),
        "CILNER_HOME": str(tmp_path / "nobody"),
        "HF_HOME": str(tmp_path / "no-cache"),
        "HF_HUB_OFFLINE": "1",
    }
    hidden = tiny_encoder.rename(tmp_path / "hidden")
    try:
        process = subprocess.run(
            [sys.executable, Path(__file__).with_name("engineer.py"), "en_cilner_updated", moved],
            input=json.dumps(texts),
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
    finally:
        hidden.rename(tiny_encoder)

    assert process.returncode == 0, process.stderr
    seen = json.loads(process.stdout)
    assert (seen.pop("imported"), seen.pop("qt"), seen.pop("threads")) == ([], False, 2)
    assert any(expected) and {"wheel", "moved", "spawn"} <= seen.keys()
    for way, documents in seen.items():
        assert [[entity[:2] for entity in found] for found in documents] == expected, way
        assert all(0 < entity[2] <= 1 for found in documents for entity in found), way
