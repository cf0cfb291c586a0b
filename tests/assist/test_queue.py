from cilner import Check
from cilner.assist import Assistant
from cilner.text.passages import split_passages


def notes(count):
    return [f"Note number {number}." for number in range(count)]


def test_terms_come_first_and_take_turns(project, add):
    project.types.add("DRUG", terms=["aspirin", "codeine", "absent"])
    project.types.add("DOSE")
    *_, first, second, codeine = add(*notes(30), "aspirin one", "aspirin two", "codeine one")
    queue = Assistant(project, ["DRUG", "DOSE"]).queue(4)
    assert [passage.document_id for passage in queue[:3]] == [first, codeine, second]
    assert [(p.reason, p.label) for p in queue] == [("term", "DRUG")] * 3 + [("unread", None)]


def test_every_passage_comes_once_and_documents_take_turns(project, add, finish):
    project.types.add("X")
    texts = [" ".join(f"{word} number {n}." for n in range(150)) for word in ("Red", "Blue")]
    ids = add(*texts)
    assistant, served = Assistant(project, ["X"]), []
    while passages := assistant.queue(1):
        served += [(p.document_id, p.start, p.end) for p in passages]
        finish(passages[0], X=[])
    expected = [(i, *ends) for i, t in zip(ids, texts, strict=True) for ends in split_passages(t)]
    assert len(expected) > 4
    assert sorted(served) == expected
    assert served[0][0] != served[1][0]


def test_a_passage_stays_until_checked_for_every_type(project, add, finish):
    project.types.add("A")
    project.types.add("B")
    (document,) = add("  Some text. ")
    assistant = Assistant(project, ["A", "B"])
    (passage,) = assistant.queue()
    finish(passage, A=[])
    assert assistant.queue() == [passage]
    project.editor.record(document, checks=[Check(2, 12, frozenset("B"))])
    assert assistant.queue() == []


def test_it_follows_skips_undos_imports_and_removals(project, add, finish):
    project.types.add("X")
    add(*notes(5))
    assistant = Assistant(project, ["X"])
    first, second = assistant.queue(2)
    assert assistant.queue(1, skip=[first.key]) == [second]
    entry = finish(first, X=[])
    assert assistant.queue(1) == [second]
    project.editor.undo(entry)
    assert assistant.queue(1) == [first]
    (new,) = add("A new text.")
    assert len(assistant.queue()) == 6
    project.remove(notes(1)[0])
    assert [passage.document_id for passage in assistant.queue()] == [new]


def test_a_redefined_type_brings_its_passages_back(project, add, finish):
    project.types.add("X")
    add("Some text.")
    assistant = Assistant(project, ["X"])
    (passage,) = assistant.queue()
    finish(passage, X=["text"])
    assert assistant.queue() == []
    project.reshaping.redefine("X")
    assert assistant.queue() == [passage]


def test_held_out_passages_come_at_their_rate_even_one_at_a_time(project, add, finish):
    project.types.add("X", terms=["note", "secret"])
    add(*notes(40))
    held = add(*(f"A secret, {number}." for number in range(10)), test=True)
    assistant, served = Assistant(project, ["X"]), []
    together = Assistant(project, ["X"]).queue(20)
    for _ in range(20):
        served += assistant.queue(1)
        finish(served[-1], X=[])
    assert served == together
    assert [p.held_out for p in served] == [p.document_id in held for p in served]
    assert [(p.reason, p.label) for p in served if p.held_out] == [("held out", None)] * 4
