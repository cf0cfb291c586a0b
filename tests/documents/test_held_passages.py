"""Ranges that an audit keeps from training."""

from cilner import Document, Span
from cilner.documents.holdout import hold_out_passages, release_passages

TEXT = "Anna came. Bo left. Femi stayed."
ANNA, BO, FEMI = Span(0, 4, "PER"), Span(11, 13, "PER"), Span(20, 24, "PER")


def test_a_passage_is_kept_from_training_until_it_is_released(project):
    project.import_documents("a", [Document(TEXT, (ANNA, BO, FEMI))])
    hold_out_passages(project._database, [(1, 11, 20)])
    stored = project.documents[1]
    taught = stored.for_training().merged()
    assert (taught.spans, taught.checked_ranges("PER")) == ((ANNA, FEMI), [(0, 11), (20, 32)])
    assert (stored.held_out, len(stored.merged().spans)) == (False, 3)
    assert project.pending() == {"PER": 2}

    revision = project.revision
    release_passages(project._database, [(1, 11, 20)])
    assert project.documents.count_marks(after=revision, held_out=False) == {"PER": 3}


def test_a_whole_text_is_held_out_with_its_near_copies(project):
    project.import_documents("a", [Document(TEXT), Document(TEXT.upper(), (BO,))])
    project.import_documents("test", [Document("Other")], test=True)
    hold_out_passages(project._database, [(1, 0, len(TEXT)), (3, 0, 5)])
    assert project.documents.find(held_out=True) == [1, 2, 3]
    assert project.documents.find(held_out=True, audited=False) == [3]

    revision = project.revision
    release_passages(project._database, [(1, 0, len(TEXT)), (3, 0, 5)])
    assert project.documents.find(held_out=True) == [3]
    assert project.documents.count_marks(after=revision, held_out=False) == {"PER": 1}
