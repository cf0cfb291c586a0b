"""What an update takes over from earlier ones: the encoder's states, and a candidate's head."""

import pytest
import torch

from cilner.model.encoder import Encoder
from cilner.model.runtime.cache import StateCache
from cilner.model.span.model import SpanModel
from corpus import MEDICINE, TRAVEL, entities, sentences

BRIEF = {"effort": 0.05}


@pytest.fixture
def encoded(monkeypatch):
    """The windows that have gone through the encoder."""
    seen, forward = [], Encoder.forward
    monkeypatch.setattr(Encoder, "forward", lambda e, own: seen.extend(own) or forward(e, own))
    return seen


def head_of(project, result):
    return project.versions.bundle(result.version).manifest.parts["head.safetensors"]


def test_no_text_is_encoded_twice_and_a_damaged_cache_changes_nothing(trained, encoded):
    trained.import_documents("medicine", sentences(MEDICINE, 30, ["DRUG"]))
    first = trained.update(settings=BRIEF)
    encoded.clear()
    second = trained.update(settings=BRIEF)
    assert not encoded
    assert head_of(trained, second) == head_of(trained, first)

    for path in (trained.path / "cache" / "states").iterdir():
        path.write_bytes(path.read_bytes()[:-2])
    third = trained.update(settings=BRIEF)
    assert encoded
    assert third.drift.overall.after.counts == first.drift.overall.after.counts


def test_the_cache_keeps_to_its_size_and_leaves_other_files_alone(tiny_encoder, tmp_path):
    model = SpanModel.from_pretrained(str(tiny_encoder))
    (tmp_path / "notes.txt").write_text("mine")
    cache = StateCache(tmp_path, most_bytes=5000)
    for document in sentences(TRAVEL, 30, []):
        windows = model.cut(document.text)
        with torch.no_grad():
            found = cache.read(b"", windows, model.encoder)
            assert torch.allclose(found, model.encoder(windows), atol=0.01)
    assert 2500 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 5004
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_few_more_marks_go_on_from_the_candidate_unless_one_was_withdrawn(trained):
    medicine = sentences(MEDICINE, 46, ["DRUG"])
    trained.import_documents("most", medicine[:38])
    trained.import_documents("some", medicine[38:40])
    first = trained.update().version
    trained.import_documents("more", medicine[40:43])
    second = trained.update().version
    assert (second.parent, second.details["head_start"]) == (first.parent, first.number)

    trained.remove("some")
    trained.import_documents("last", medicine[43:])
    assert trained.update().version.details["head_start"] is None
    trained.accept(second.number)
    assert [label for _, label in entities(trained, "Bo took aspirin")] == ["PER", "DRUG"]


def test_joint_starts_again_from_all_the_marks_whatever_the_accepted_family(project):
    project.import_documents("travel", sentences(TRAVEL, 60, ["PER", "LOC"]))
    project.update(method="extendner", accept=True, settings=BRIEF)
    project.import_documents("medicine", sentences(MEDICINE, 30, ["PER", "LOC", "DRUG"]))
    result = project.update(method="joint", accept=True)
    assert (result.replayed, set(result.drift.types)) == (60, {"PER", "LOC"})
    found = entities(project, "Anna took aspirin in Paris.")
    assert found == [("Anna", "PER"), ("aspirin", "DRUG"), ("Paris", "LOC")]
