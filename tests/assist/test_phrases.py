import pickle
import subprocess
import sys

import pytest

from cilner import Cancelled, Check, CilnerError, Span
from cilner.assist import Assistant, find_occurrences, mark_occurrences


def suggested(project, assistant, document_id, *ends):
    text = project.documents[document_id].text
    return [text[s.span.start : s.span.end] for s in assistant.suggest(document_id, *ends)]


@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        ("aspirin", "Aspirin, ASPIRIN or aspirins", ["Aspirin", "ASPIRIN"]),
        ("Aspirin", "Take aspirin.", ["aspirin"]),
        ("US", "Tell us about the US.", ["US"]),
        ("May", "It may end in May.", ["May"]),
        ("vitamin B", "vitamin B12 or vitamin B", ["vitamin B"]),
        ("folic acid", "😀 folic\r\nacid, folic\xa0acid", ["folic\r\nacid", "folic\xa0acid"]),
        ("café", "a cafe\u0301 here", ["cafe\u0301"]),
        ("Crohn's", "with Crohn’s disease", ["Crohn’s"]),
        ("C++", "C, C+ and C++.", ["C++"]),
        ("50%_off", "get 50%_off now", ["50%_off"]),
        ("北京", "我在北京工作", ["北京"]),
        ("القاهرة", "زرت القاهرة أمس", ["القاهرة"]),
        (" ", "Nothing here.", []),
    ],
)
def test_terms_and_searches_match_whole_words(project, add, term, text, expected):
    project.types.add("X", terms=[term])
    (document,) = add(text)
    assert suggested(project, Assistant(project, ["x"]), document) == expected
    search = term.lower() if term == "Aspirin" else term
    assert [found.text for found in find_occurrences(project, search)] == expected


def test_the_longest_term_wins_and_offsets_are_the_documents(project, add):
    project.types.add("LOC", terms=["York", "New York"])
    (document,) = add("York. Then New York.")
    assert suggested(project, Assistant(project, ["LOC"]), document, 6, 20) == ["New York"]


def test_what_people_settled_is_not_suggested(project, add):
    project.types.add("LOC", terms=["Oslo"])
    project.types.add("BANK")
    (document,) = add("Oslo Oslo Oslo Oslo Bank of Oslo")
    project.editor.record(
        document,
        marks=[Span(0, 4, "LOC"), Span(20, 32, "BANK")],
        rejected=[Span(5, 9, "LOC")],
        checks=[Check(10, 14, frozenset({"LOC"})), Check(15, 19, frozenset({"BANK"}))],
    )
    assert [s.span.start for s in Assistant(project, ["LOC"]).suggest(document)] == [15, 28]


def test_a_marked_phrase_is_suggested_elsewhere_until_undone(project, add):
    project.types.add("DRUG")
    first, second = add("Warfarin works.", "Stop the warfarin.")
    assistant = Assistant(project, ["DRUG"])
    assert assistant.suggest(second) == []
    entry = project.editor.record(first, marks=[Span(0, 8, "DRUG")])
    (suggestion,) = assistant.suggest(second)
    assert (suggestion.span.key, suggestion.origin) == ((9, 17, "DRUG"), "marked")
    assert pickle.loads(pickle.dumps(suggestion)) == suggestion
    project.editor.undo(entry)
    assert assistant.suggest(second) == []


def test_a_term_rejected_twice_is_dropped(project, add):
    project.types.add("DRUG", terms=["iron"])
    *rejected, last = add("iron bars", "iron gates", "iron nails")
    assistant = Assistant(project, ["DRUG"])
    for document, expected in zip(rejected, (["iron"], []), strict=True):
        project.editor.record(document, rejected=[Span(0, 4, "DRUG")])
        assert suggested(project, assistant, last) == expected


def test_held_out_text_neither_gets_nor_gives_suggestions(project, add):
    project.types.add("DRUG", terms=["aspirin"])
    (held,) = add("codeine or aspirin", test=True)
    (other,) = add("Take codeine.")
    project.editor.record(held, marks=[Span(0, 7, "DRUG")])
    assistant = Assistant(project, ["DRUG"])
    assert assistant.suggest(held) == assistant.suggest(other) == []
    assert find_occurrences(project, "aspirin") == []
    assert [found.held_out for found in find_occurrences(project, "aspirin", held_out=None)] == [
        True
    ]


def test_a_renamed_type_is_followed_and_a_retired_one_dropped(project, add):
    project.types.add("DRUG", terms=["aspirin"])
    (document,) = add("Take aspirin.")
    assistant = Assistant(project, ["DRUG"])
    assistant.suggest(document)
    project.types.rename("DRUG", "MEDICINE")
    assert [s.span.label for s in assistant.suggest(document)] == ["MEDICINE"]
    project.types.retire("MEDICINE")
    assert assistant.suggest(document) == assistant.queue() == []
    with pytest.raises(CilnerError, match="no type 'DRUG'"):
        Assistant(project, ["DRUG"])


def test_every_occurrence_is_previewed_marked_and_undone(project, add):
    project.types.add("LOC")
    first, second = add("To York,\nvia New York.", "York is old.")
    project.editor.record(first, marks=[Span(13, 21, "LOC")])
    project.editor.record(second, marks=[Span(0, 4, "LOC")])
    plain, inside, marked = find_occurrences(project, "York")
    assert (plain.before, plain.text, plain.after) == ("To ", "York", ", via New York.")
    assert (inside.overlapping, marked.marked) == (("LOC",), ("LOC",))
    assert find_occurrences(project, "York", limit=1) == [plain]
    assert find_occurrences(project, "york", match_case=True) == []
    assert len(find_occurrences(project, "YORK", match_case=False)) == 3

    (entry,) = mark_occurrences(project, [plain, marked], "LOC")
    assert project.documents.count_marks() == {"LOC": 3}
    project.editor.undo(entry)
    assert project.documents.count_marks() == {"LOC": 2}


def test_a_search_can_be_cancelled(project, add):
    def cancel(progress):
        raise Cancelled

    add("York")
    with pytest.raises(Cancelled):
        find_occurrences(project, "York", on_progress=cancel)


def test_the_queue_and_suggestions_load_no_torch(project, add):
    project.types.add("DRUG", terms=["aspirin"])
    add("Take aspirin.")
    script = """import sys, cilner, cilner.assist
assistant = cilner.assist.Assistant(cilner.Project(sys.argv[1]), ["DRUG"])
assert assistant.suggest(assistant.queue()[0].document_id) and "torch" not in sys.modules"""
    assert subprocess.run([sys.executable, "-c", script, project.path]).returncode == 0
