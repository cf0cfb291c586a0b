"""INCEpTION's and PubTator's own formats."""

import io
import json
from zipfile import ZipFile

import pytest
from defusedxml import EntitiesForbidden
from openpyxl import Workbook

from cilner.errors import InputError
from cilner.formats import read
from layouts import SENTENCES, bioc_xml

ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
TEXT = "😀 Ann Lee left Oslo."
FOUND = [(TEXT, [("Ann Lee", "PER"), ("Oslo", "LOC")])]


def xmi(annotations):
    return f"""<?xml version="1.1" encoding="UTF-8"?>
<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore"
  xmlns:ner="http:///de/tudarmstadt/ukp/dkpro/core/api/ner/type.ecore"
  xmlns:words="http:///de/tudarmstadt/ukp/dkpro/core/api/segmentation/type.ecore"
  xmlns:custom="http:///webanno/custom.ecore" xmi:version="2.0">
<cas:NULL xmi:id="0"/><words:Token xmi:id="2" sofa="1" begin="3" end="6"/>{annotations}
<cas:Sofa xmi:id="1" sofaNum="1" sofaID="_InitialView" sofaString="{TEXT}"/></xmi:XMI>"""


NAMED = xmi(
    '<ner:NamedEntity xmi:id="3" sofa="1" begin="3" end="10" value="PER" identifier="Q1"/>'
    '<ner:NamedEntity xmi:id="4" sofa="1" begin="16" end="20" value="LOC"/>'
)
CASES = {
    "XMI": NAMED,
    "a layer for each type, and a relation": xmi(
        '<custom:PER xmi:id="3" sofa="1" begin="3" end="10"/>'
        '<custom:LOC xmi:id="4" sofa="1" begin="16" end="20"/>'
        '<custom:Left xmi:id="5" sofa="1" begin="3" end="10" Governor="4" Dependent="3"/>'
    ),
    "a feature with several values": xmi(
        '<custom:Span xmi:id="3" sofa="1" begin="3" end="10"><kind>PER</kind></custom:Span>'
        '<custom:Span xmi:id="4" sofa="1" begin="16" end="20"><kind>LOC</kind></custom:Span>'
    ),
    "JSON": json.dumps(
        {
            "%FEATURE_STRUCTURES": [
                {"%ID": 1, "%TYPE": "uima.cas.Sofa", "sofaString": TEXT},
                {"%ID": 2, "%TYPE": ENTITY, "@sofa": 1, "begin": 3, "end": 10, "value": "PER"},
                {"%ID": 3, "%TYPE": ENTITY, "@sofa": 1, "begin": 16, "end": 20, "value": "LOC"},
            ]
        }
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_cas_counts_utf16_units(marks, notes, name):
    assert marks(CASES[name]) == FOUND
    assert notes == []


def test_the_type_system_beside_a_cas_is_passed_over(tmp_path, notes):
    (tmp_path / "a.xmi").write_text(NAMED, "utf-8")
    (tmp_path / "TypeSystem.xml").write_text(
        "<?xml version='1.0'?><types><type><name>uima.tcas.Annotation</name></type></types>"
    )
    assert [document.text for document in read(tmp_path, on_note=notes.append)] == [TEXT]
    assert [note.kind for note in notes] == ["skipped"]


def test_webanno_has_stacked_marks_parts_of_words_and_escapes(marks):
    rows = [
        "#FORMAT=WebAnno TSV 3.2",
        f"#T_SP={ENTITY}|identifier|value",
        "",
        "#Text=😀 Oslo Bank",
        "#Text=and ex-Nokia",
        "1-1\t0-2\t😀\t_\t_",
        "1-2\t3-7\tOslo\tQ1[1]|*[2]\tA\\_B[1]|LOC[2]",
        "1-3\t8-12\tBank\tQ1[1]\tA\\_B[1]",
        "1-4\t13-16\tand\t_\t_",
        "1-5\t17-25\tex-Nokia\t_\t_",
        "1-5.1\t20-25\tNokia\t*\tORG",
    ]
    assert marks("\n".join(rows)) == [
        ("😀 Oslo Bank\nand ex-Nokia", [("Oslo Bank", "A_B"), ("Oslo", "LOC"), ("Nokia", "ORG")])
    ]


@pytest.mark.parametrize("outside", [False, True])
@pytest.mark.parametrize("content", [NAMED, bioc_xml(SENTENCES)], ids=["UIMA", "BioC"])
def test_xml_entities_are_not_expanded(load, tmp_path, content, outside):
    (other := tmp_path / "other.txt").write_text("kept apart")
    value = f'SYSTEM "{other.as_uri()}"' if outside else '"&a;&a;&a;"'
    declared = f'?><!DOCTYPE x [<!ENTITY a "aaa"><!ENTITY b {value}>]>'
    content = content.replace("<!DOCTYPE collection SYSTEM 'BioC.dtd'>", "")
    with pytest.raises(InputError, match="declares XML entities"):
        load(content.replace("?>", declared).replace(" left ", " &b; ").replace(" met ", " &b; "))


def test_inline_markup_expands_no_declared_entity(marks):
    found = marks('<!DOCTYPE x [<!ENTITY b "aaa">]>\n<PER>Ann</PER> &amp; &b; ran', format="inline")
    assert found[-1] == ("Ann & &b; ran", [("Ann", "PER")])


@pytest.mark.parametrize("part", ["word/document.xml", "xl/worksheets/sheet1.xml"])
def test_office_files_expand_no_entities(load, part):
    workbook, saved, changed = Workbook(), io.BytesIO(), io.BytesIO()
    workbook.active.append(["text"])
    workbook.save(saved)
    with ZipFile(saved) as original, ZipFile(changed, "w") as archive:
        for name in {*original.namelist()} - {part} if part.startswith("xl") else ():
            archive.writestr(name, original.read(name))
        archive.writestr(part, '<!DOCTYPE x [<!ENTITY a "aaa">]><x>&a;</x>')
    with pytest.raises(InputError, match="cannot be read") as caught:
        load(changed.getvalue())
    cause = caught.value
    while cause.__context__:
        cause = cause.__context__
    assert isinstance(cause, EntitiesForbidden)
