import pytest
from hypothesis import given
from hypothesis import strategies as st

from cilner_labelstudio.errors import ConfigError
from cilner_labelstudio.labeling import BLANK_CONFIG, add_labels, parse_config

ORNATE = """<View>\r
  <!-- Größe 😀 </Labels> -->\r
  <Header value="Ward $ward"/>\r
  <Choices name="tone" toName="note"><Choice value="calm"/></Choices>\r
  <Labels name='ner' toName="note" showInline="a > b">\r
    <Label value="Location" alias="LOC" hotkey="l" />\r
  </Labels>\r
  <Labels name="more" toName="note"><Label value="PER"/></Labels>\r
  <Text name="note" value="$report.body"/>\r
</View>"""


def test_names_the_data_key_and_aliases_are_read():
    config = parse_config(ORNATE)
    assert [(label.name, label.shown, label.control) for label in config.labels] == [
        ("LOC", "Location", "ner"),
        ("PER", "PER", "more"),
    ]
    assert config.data_for("Hi") == {"report": {"body": "Hi"}, "ward": ""}
    assert config.text_of({"report": {"body": "Hi"}}) == "Hi"
    assert config.text_of({"$undefined$": "Hi"}) == "Hi"
    assert config.text_of({"report": "Hi"}) is None


def test_adding_a_label_changes_nothing_else():
    extended = add_labels(ORNATE, [("DRUG", "#E69F00")])
    assert extended.replace('\r\n    <Label value="DRUG" background="#E69F00"/>', "") == ORNATE
    assert [label.name for label in parse_config(extended).labels] == ["LOC", "DRUG", "PER"]


@pytest.mark.parametrize(
    "xml",
    [BLANK_CONFIG, '<View><Labels name="l" toName="t" x="/>"/><Text name="t" value="$t"/></View>'],
)
@given(names=st.lists(st.text("ab é😀<>&\"'", min_size=1), min_size=1, max_size=3))
def test_any_name_survives_the_xml(xml, names):
    extended = add_labels(xml, [(name, "#000000") for name in names])
    assert [label.name for label in parse_config(extended).labels] == names


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ("", "no <Labels> tag"),
        ('<Choices name="c" toName="t"/><Text name="t" value="$t"/>', "no <Labels> tag"),
        ('<HyperTextLabels name="l" toName="t"/><HyperText name="t" value="$t"/>', "<HyperText>"),
        ('<ParagraphLabels name="l" toName="t"/><Paragraphs name="t" value="$t"/>', "<Paragraphs>"),
        ('<Labels name="l" toName="t"/><Text name="t" value="$t" valueType="url"/>', "a URL"),
        ('<Labels name="l" toName="t"/><Text name="t" value="Title: $t"/>', "one \\$variable"),
        ("<Labels>", "not plain XML"),
    ],
)
def test_a_config_without_text_labels_is_explained(inside, cause):
    with pytest.raises(ConfigError, match=f"{cause}.*Labeling Interface"):
        parse_config(f"<View>{inside}</View>")
