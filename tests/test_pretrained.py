"""Forgetting, and its cure, with the real default encoder on the bundled sample."""

import pytest

from cilner import Project
from cilner.demo import create_sample
from cilner.demo.sample import SECOND
from corpus import MEDICINE, entities, sentences

pytestmark = pytest.mark.pretrained


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """It knows PER, LOC and ORG. Pending is text marked for DRUG and DOSE, with no place in it."""
    with create_sample(tmp_path_factory.mktemp("pretrained") / "sample") as project:
        project.update(accept=True)
        documents = SECOND.read()
        found = project.predict([document.text for document in documents])
        labels = ({span.label for span in spans} for spans in found)
        placeless = [d for d, own in zip(documents, labels, strict=True) if "LOC" not in own]
        project.import_documents("medicine", placeless)
        yield project


def test_plain_fine_tuning_forgets(sample):
    drift = sample.update(method="finetune", settings={"effort": 0.5}).drift
    assert drift.overall.before.counts.f1 > 0.75
    assert drift.overall.after.counts.f1 < drift.overall.before.counts.f1 - 0.4
    assert drift.drifted


def test_the_default_does_not_even_with_no_memory_and_a_type_absent(sample):
    result = sample.update(memory="none")
    assert result.drift.overall.f1_change > -0.05
    assert result.drift.types["LOC"].f1_change > -0.1
    assert result.drift.new_types["DRUG"].score.counts.f1 > 0.75
    found = entities(sample, "Anna took aspirin in Paris.", version=result.version.number)
    assert found == [("Anna", "PER"), ("aspirin", "DRUG"), ("Paris", "LOC")]


def test_case_3_ten_examples_leave_ordinary_words_alone(tmp_path):
    with Project.create(tmp_path / "project") as project:
        project.import_documents("medicine", sentences(MEDICINE, 10, ["DRUG"]))
        project.update(accept=True)
        assert entities(project, "We are looking at it today.") == []
        assert entities(project, "She took naproxen today.") == [("naproxen", "DRUG")]
