"""What a rule matches, what it does to predictions, and the commands that keep rules."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from cilner import CilnerError, Document, Span
from cilner.data import whole_text
from cilner.model.bundle import LabelSpec, Manifest
from cilner.model.decode import cross
from cilner.model.tagger import Tagger
from cilner.rules import Rule, RuleSet, apply_rules


def found(project, text, **settings):
    (spans,) = project.predict([text], **settings)
    return [(text[span.start : span.end], span.label) for span in spans]


def listed(cli, project):
    return [tuple(rule.values()) for rule in json.loads(cli("rules", project, "--json").stdout)]


@pytest.mark.parametrize(
    ("phrase", "match_case", "text", "expected"),
    [
        ("pot", False, "Pot, POT's teapot pots pot2 #pot", ["Pot", "POT", "pot"]),
        ("k2", False, "k 2 K2 k22", ["K2"]),
        ("US", True, "us US Us", ["US"]),
        (
            "bath salts",
            False,
            "bath\r\n salts bath\u00a0salts bathsalts",
            ["bath\r\n salts", "bath\u00a0salts"],
        ),
        ("C++", False, "c++, C+ C", ["c++"]),
        (".*", False, "any .* text", [".*"]),
        ("café", False, "CAFE\u0301 cafe", ["CAFE\u0301"]),
        ("o'neil", False, "O’Neil", ["O’Neil"]),
        ("straße", False, "İ STRASSE", ["STRASSE"]),
        ("istanbul", False, "İstanbul", ["İstanbul"]),
        ("heroin", False, "hero\u00adin", ["hero\u00adin"]),
        ("阿司匹林", False, "他吃了阿司匹林3片", ["阿司匹林"]),
        ("LSD", False, "他吃了LSD以后", ["LSD"]),
        ("コーヒー", False, "コーヒー2杯", ["コーヒー"]),
        ("ยา", False, "กินยาแล้ว", ["ยา"]),
        ("ก", False, "กิน", []),
        ("दवा", False, "दवाई दवा", ["दवा"]),
    ],
)
def test_a_phrase_matches_whole_words(phrase, match_case, text, expected):
    matches = RuleSet([Rule("always", "X", phrase, match_case)]).find(text)
    assert [text[start:end] for start, end, _ in matches] == expected


def test_rules_act_at_once_and_leave_with_no_trace(project):
    text = "In Paris I had a bath, pot pie, pot and Special K."
    before = found(project, text)
    assert before == [("Paris", "LOC"), ("bath", "DRUG"), ("pot", "DRUG"), ("pot", "DRUG")]
    project.types.add("SLANG")
    project.rules.add(
        Rule("never", "drug", "bath"),
        Rule("never", "DRUG", "pot pie"),
        Rule("always", "SLANG", "special k"),
    )
    ruled = [("Paris", "LOC"), ("bath", "LOC"), ("pot", "DRUG"), ("Special K", "SLANG")]
    assert found(project, text) == ruled
    assert found(project, "bath salts") == [("bath salts", "DRUG")]
    assert project.rules.remove(*project.rules) == 3
    assert found(project, text) == before


def test_between_rules_the_longer_the_cased_and_the_newer_win(project):
    project.rules.add(
        Rule("always", "LOC", "york"),
        Rule("always", "DRUG", "york gold"),
        Rule("always", "LOC", "US", match_case=True),
        Rule("never", "LOC", "us"),
        Rule("always", "LOC", "salts"),
        Rule("always", "DRUG", "salts"),
    )
    assert found(project, "York Gold, us, US") == [("York Gold", "DRUG"), ("US", "LOC")]
    assert found(project, "bath salts") == [("bath", "DRUG"), ("salts", "DRUG")]
    assert ("bath salts", "DRUG") in found(project, "bath salts", nested=True)
    assert project.rules.add(Rule("never", "LOC", "York"), Rule("never", "LOC", "us")) == 1
    assert found(project, "York") == []


def test_rules_follow_their_type(project):
    project.types.add("SLANG")
    project.rules.add(Rule("always", "SLANG", "dope"), Rule("never", "SLANG", "pot"))
    project.types.rename("SLANG", "STREET")
    assert found(project, "dope") == [("dope", "STREET")]
    project.types.retire("STREET")
    assert found(project, "dope") == [] and not project.rules
    with pytest.raises(CilnerError, match="retired"):
        project.rules.add(Rule("always", "STREET", "weed"))
    project.types.restore("STREET")
    project.reshaping.merge("STREET", "DRUG")
    assert found(project, "dope, pot") == [("dope", "DRUG"), ("pot", "DRUG")]
    assert project.rules.remove(Rule("always", "DRUG", "Dope")) == 1
    assert found(project, "dope") == []


PHRASES = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(" ".join)


@given(
    st.lists(st.sampled_from("abc"), min_size=8, max_size=8).map(" ".join),
    st.lists(st.builds(Rule, st.sampled_from(["always", "never"]), st.sampled_from("XY"), PHRASES)),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2), st.sampled_from("XY"))),
)
def test_any_rules_on_any_guesses_decode_soundly(text, rules, places):
    guesses = [Span(2 * at, 2 * (at + more) + 1, label, 0.9) for at, more, label in places]
    rows = (LabelSpec(1, "X", 0.5), LabelSpec(2, "Y", 0.5))
    tagger = apply_rules(Tagger(Manifest("none", 1, "", "en", rows), None), RuleSet(rules))
    candidates = RuleSet(rules).apply(text, guesses)
    flat, nested = tagger.decode(candidates), tagger.decode(candidates, nested=True)
    assert all(one.end <= other.start for one, other in pairwise(flat))
    assert not any(cross(one, other) for one in nested for other in nested)
    assert len({span.key for span in nested}) == len(nested)
    last_word = {(rule.phrase, rule.label): rule.action for rule in rules}
    for span in (*flat, *nested):
        action = last_word.get((text[span.start : span.end], span.label))
        assert action != "never" and (action == "always") == (span.score == 1)


def test_the_command_previews_saves_lists_and_removes(cli, project):
    marked = Document("A bath helps", (Span(2, 6, "DRUG"),), whole_text("A bath helps", ["DRUG"]))
    project.import_documents("notes", [marked, Document("Run a bath"), Document("Only heroin")])
    preview = cli("rules", project, "never", "DRUG", "bath", "--dry-run").stdout
    assert "adds 2 predictions, removes 2, and contradicts 1 mark." in preview
    assert "contradicted DRUG: A [bath] helps (Marked DRUG)" in preview
    assert listed(cli, project) == []
    assert "Saved 1 rule" in cli("rules", project, "never", "DRUG", "bath").stdout
    report = cli("rules", project, "always", "drug", "helps", "--match-case", "--json").stdout
    assert "left unmarked" in json.loads(report)["examples"][0]["note"]
    assert listed(cli, project) == [
        ("never", "DRUG", "bath", False),
        ("always", "DRUG", "helps", True),
    ]
    assert "helps" in cli("rules", project).stdout
    line = json.loads(cli("predict", project, stdin="It helps\n").stdout)
    assert line["spans"] == [{"start": 3, "end": 8, "label": "DRUG", "score": 1.0}]
    assert "Removed 1 rule" in cli("rules", project, "remove", "DRUG", "BATH").stdout
    for arguments, cause in (
        (("remove", "DRUG", "bath"), "has no rule for 'bath'"),
        (("remove", "DRUG"), "--all"),
        (("always", "DRUGS", "x"), "no type 'DRUGS'"),
        (("always", "DRUG", " \u200b"), "visible words"),
        (("always", "DRUG", "x" * 201), "up to 200"),
    ):
        assert cause in cli("rules", project, *arguments, fails=True).stderr
    cli("rules", project, "remove", "DRUG", "--all")
    assert listed(cli, project) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.txt", "café noir\n\n  dope \ndope\n".encode()),
        ("terms.txt", "café noir\r\ndope".encode("utf-16")),
        ("terms.txt", "# Slang\n- café noir\n2. dope\n".encode()),
        ("terms.txt", "term\tnote\ncafé noir\tx\ndope\ty\n".encode()),
        ("terms.csv", "café noir\r\ndope\r\n".encode("utf-8-sig")),
        ("terms.csv", 'Drugs\n"café noir"\ndope\n'.encode()),
        ("terms.csv", "My list;\n;\nnote;Term\nx;café noir\n;dope\n".encode()),
        ("terms.csv", "# Exported: today\n```csv\ncafé noir\ndope\n```\n".encode()),
        ("terms.xlsx", None),
        ("terms.json", json.dumps(["café noir", "dope"]).encode()),
    ],
)
def test_a_term_list_gives_the_same_rules_however_it_was_saved(
    cli, project, tmp_path, name, content
):
    if content is None:
        book = Workbook()
        book.active.append([None, "café noir"])
        book.active.append([None, "dope"])
        book.save(tmp_path / name)
    else:
        (tmp_path / name).write_bytes(content)
    assert "--type" in cli("rules", project, "import", tmp_path / name, fails=True).stderr
    cli("rules", project, "import", tmp_path / name, "--type", "DRUG")
    assert listed(cli, project) == [("always", "DRUG", p, False) for p in ("café noir", "dope")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"dope,DRUG\nLeeds,LOC\n", "line 1: the row has several cells"),
        (b"term,type\n1,4-butanediol,DRUG\n", "line 2: the row has more cells"),
        (b"term,type,action\ndope,DRUG,seldom\n", "line 2: 'seldom' is no action"),
        (b"term,type\ndope,DRUG\nLeeds,\n", "line 3: 'Leeds' has no type"),
        (b"term,type\n\x1b[32mdope,DRUG\n", "line 2: '\\x1b[32mdope' holds the control"),
        (b"term\n\n", "no term was found"),
        (b"%PDF-1.7", "plain text"),
    ],
)
def test_an_unclear_term_list_saves_nothing(cli, project, tmp_path, content, cause):
    (tmp_path / "terms.csv").write_bytes(content)
    assert cause in cli("rules", project, "import", tmp_path / "terms.csv", fails=True).stderr
    assert not project.rules


def test_listed_rules_and_a_table_of_them_can_be_imported(cli, project, tmp_path):
    (tmp_path / "rules.csv").write_text("action,type,phrase\nNever,DRUG,pot\n,LOC,US\n")
    cli("rules", project, "import", tmp_path / "rules.csv", "--match-case")
    rules = [("never", "DRUG", "pot", True), ("always", "LOC", "US", True)]
    assert listed(cli, project) == rules
    (tmp_path / "rules.json").write_text(cli("rules", project, "--json").stdout)
    project.rules.remove(*project.rules)
    cli("rules", project, "import", tmp_path / "rules.json")
    assert listed(cli, project) == rules


def test_spacy_patterns_become_rules(cli, project, tmp_path):
    patterns = [
        {"label": "DRUG", "pattern": "Special K"},
        {"label": "DRUG", "pattern": [{"LOWER": "co"}, {"ORTH": "-"}, {"lower": "codamol"}]},
        {"label": "LOC", "pattern": [{"TEXT": {"IN": ["Leeds", "York"]}}]},
        {"label": "LOC", "pattern": [{"POS": "PROPN"}]},
    ]
    path = tmp_path / "patterns.jsonl"
    path.write_text("\n".join(map(json.dumps, patterns)))
    assert "line 4" in cli("rules", project, "import", path).stderr
    text = "special k, Special K, Co-codamol, york, York"
    assert found(project, text) == [("Special K", "DRUG"), ("Co-codamol", "DRUG"), ("York", "LOC")]
    for line, cause in (
        ('{"text": "x"}', "line 2"),
        ('{"label": "NEW", "pattern": "x"}', "NEW"),
        ('{"label": "DRUG",}', "Correct the line."),
    ):
        path.write_text('{"label": "DRUG", "pattern": "dope"}\n' + line)
        assert cause in cli("rules", project, "import", path, fails=True).stderr
    assert len(project.rules) == 4
