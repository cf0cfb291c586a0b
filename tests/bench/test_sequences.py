"""The papers' task orders, and the protocols against their definitions."""

import json

import pytest

from cilner import Document, Span, formats
from cilner.bench.compare.corpus import Corpus
from cilner.bench.compare.orders import find_orders, presets
from cilner.bench.compare.protocols import cut, marked_only_for

TASKS = (("A",), ("B", "C"), ("D",))


def numbered(*labels_of_each):
    """Texts such as "7 x x", in which each x is an entity."""
    return [
        Document(
            f"{number:02}" + " x" * len(labels),
            tuple(Span(3 + 2 * at, 4 + 2 * at, label) for at, label in enumerate(labels)),
        )
        for number, labels in enumerate(labels_of_each)
    ]


def numbers(steps):
    return [[int(document.text[:2]) for document in step] for step in steps]


def test_filter_gives_a_step_every_sentence_that_mentions_its_types():
    documents = numbered("A", "", "AB", "C", "E", "DA")
    assert numbers(cut(documents, TASKS, "filter")) == [[0, 2, 5], [2, 3], [5]]


def test_split_deals_equal_shards_that_move_with_their_tasks():
    documents = numbered(*["A", "", "B", "D"] * 5)
    shards = numbers(cut(documents, TASKS, "split"))
    assert list(map(len, shards)) == [6, 6, 8]
    dealt = [number for shard in shards for number in shard]
    assert dealt != sorted(dealt) == list(range(20))
    assert numbers(cut(documents, TASKS[::-1], "split")) == shards[::-1]


def test_a_step_is_marked_and_checked_only_for_its_own_types():
    step = marked_only_for(["B", "C"], numbered("ABD")[0])
    assert (step.spans, step.checked_for) == ((Span(5, 6, "B"),), {"B", "C"})


@pytest.mark.parametrize(
    ("family", "orders", "steps", "types"),
    [
        ("fewnerd", 3, 11, 66),
        ("fewnerd-coarse", 4, 8, 66),
        ("ontonotes", 3, 6, 18),
        ("ontonotes-single", 6, 6, 6),
    ],
)
def test_each_of_a_papers_orders_has_every_type_once(family, orders, steps, types, tmp_path):
    found = set(find_orders(family, tmp_path).values())
    assert (len(found), {len(tasks) for tasks in found}) == (orders, {steps})
    (labels,) = {tuple(sorted(label for task in tasks for label in task)) for tasks in found}
    assert len(labels) == len(set(labels)) == types


def test_a_coarse_task_has_the_fine_types_that_the_paper_lists():
    products = "airplane car food game other ship software train weapon"
    assert presets()["fewnerd-coarse-3"][0] == tuple(f"product-{p}" for p in products.split())


def test_a_preset_reads_few_nerds_own_layout(tmp_path):
    tasks = presets()["fewnerd-2"]
    lines = "".join(f"The\tO\nx\t{label}\ny\t{label}\n\n" for task in tasks for label in task)
    for name in ("train.txt", "test.txt"):
        (tmp_path / name).write_text(lines)
    _, texts = Corpus(tmp_path).sequence("fewnerd-2", tasks)
    assert [d.spans for d in texts.steps[10]] == [(Span(4, 7, label),) for label in tasks[10]]


def test_caps_take_the_same_sentences_for_a_task_in_any_order(folder):
    corpus, tasks = Corpus(folder, sentences=5, scored=7), (("PER",), ("DRUG",))
    (sequence, texts), (other, swapped) = (
        corpus.sequence("a", tasks),
        corpus.sequence("b", tasks[::-1]),
    )
    assert [*map(len, texts.steps), len(texts.test)] == [5, 5, 7]
    assert (swapped.steps[::-1], swapped.test) == (texts.steps, texts.test)
    assert sequence.setting == other.setting


def test_held_back_text_is_scored_and_never_learnt(folder):
    (folder / "test.conll").unlink()
    _, texts = Corpus(folder, hold_back=10, protocol="split").sequence("a", (("PER",), ("DRUG",)))
    learnt = {document.text for step in texts.steps for document in step}
    assert (len(texts.test), len(learnt)) == (10, 30)
    assert learnt.isdisjoint(document.text for document in texts.test)


def test_ready_cut_steps_get_their_other_marks_from_the_joint_file(tmp_path, cli):
    whole, tasks = numbered("AB", "BA"), (("A",), ("B",))
    (tmp_path / "steps.json").write_text(json.dumps(tasks))
    formats.write(whole, tmp_path / "test.jsonl")
    for number, task in enumerate(tasks):
        formats.write([marked_only_for(task, whole[number])], tmp_path / f"step0{number}.jsonl")
    assert "joint.conll" in cli("bench", "compare", tmp_path, "--work", "w", fails=True).stderr
    formats.write(whole, tmp_path / "joint.jsonl")
    sequence, texts = Corpus(tmp_path).sequence("own", tasks)
    assert sequence.fully_marked
    assert [step[0].spans for step in texts.steps] == [document.spans for document in whole]


def test_the_first_few_nerd_order_is_the_analyst_benchmarks(shared_data):
    assert find_orders("own", shared_data / "fewnerd66")["own"] == presets()["fewnerd-1"]
