"""Unsaved edits, as the window of each release left them."""

import pytest

from cilner import Project, Span
from fixtures.reading import HERE, unpack


@pytest.mark.parametrize("archive", sorted(HERE.glob("journal-*.zip")), ids=lambda path: path.stem)
def test_the_window_saves_what_an_earlier_one_left_unsaved(analyst, tmp_path, archive):
    with Project(unpack(archive, tmp_path / "left")) as project:
        analyst.open(project)
        (saved,) = project.dump()
    assert saved.spans == (Span(5, 12, "MEDICINE"), Span(16, 23, "MEDICINE"))
    assert (saved.rejected, saved.checked_for) == ((Span(24, 29, "MEDICINE"),), {"MEDICINE"})
