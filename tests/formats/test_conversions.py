import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cilner.data import Span
from cilner.text.tags import spans_to_tags, tags_to_spans
from cilner.text.utf16 import Utf16Offsets

seeded = settings(derandomize=True, deadline=None)
TAGS = st.lists(st.sampled_from(["O", "B-a", "I-a", "B-b/c-d", "I-b/c-d"]), max_size=10)


@seeded
@given(st.text("a😀é\r\n𝒳", max_size=10))
def test_utf16_positions_agree_with_the_codec(text):
    offsets = Utf16Offsets(text)
    for offset in range(len(text) + 1):
        position = len(text[:offset].encode("utf-16-le")) // 2
        assert (offsets.to_utf16(offset), offsets.from_utf16(position)) == (position, offset)


def test_a_position_inside_an_emoji_goes_to_its_start():
    assert Utf16Offsets("a😀b").from_utf16(2) == 1


@seeded
@given(TAGS)
def test_tags_are_read_as_seqeval_reads_them(tags):
    from seqeval.metrics.sequence_labeling import get_entities

    expected = [Span(start, last + 1, label) for label, start, last in get_entities(tags)]
    assert tags_to_spans(tags) == expected


@pytest.mark.parametrize("scheme", ["bio", "bilou", "bioes"])
@seeded
@given(TAGS)
def test_schemes_round_trip(scheme, tags):
    spans = tags_to_spans(tags)
    assert tags_to_spans(spans_to_tags(spans, len(tags), scheme)) == spans
