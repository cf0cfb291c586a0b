"""The metrics against values worked out by hand, and the report that is made of them."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from pytest import approx

from cilner import Document, Span
from cilner.bench.compare import metrics
from cilner.bench.compare.results import Results, Run, Step
from cilner.bench.compare.sequence import Setting, TaskSequence
from cilner.drift.scoring import Counts

# Right, spurious, missed. The first task's types score 16/20 and 2/8, and pooled 18/28.
SCORES = [[Counts(8, 2, 2), Counts(1, 3, 3)], [Counts(2, 0, 4), Counts(0, 2, 0)]]
SETTING = Setting("<b>|news", "filter", 2, 300, "test.conll", 100, "all", False, "en")
FIRST = TaskSequence(SETTING, "first", (("A",), ("B",)), True, "01")
SECOND = TaskSequence(SETTING, "second", (("B",), ("A",)), True, "02")


def test_the_three_f1s_pool_by_entity_by_type_and_by_task():
    assert metrics.micro_f1(SCORES) == approx(22 / 38)
    # The last type has no mark. It is no part of the macro mean, but its wrong guesses count.
    assert metrics.macro_f1(SCORES) == approx((16 / 20 + 2 / 8 + 4 / 8) / 3)
    assert metrics.task_f1(SCORES) == approx((18 / 28 + 4 / 10) / 2)
    assert metrics.first_task_f1(SCORES) == approx(18 / 28)


def scoring(*tenths):
    """Tasks of one type, each with an F1 of so many tenths."""
    return [[Counts(right, 10 - right, 10 - right)] for right in tenths]


def test_forgetting_is_from_each_tasks_best_earlier_score():
    history = [scoring(6), scoring(8, 5), scoring(4, 6, 9)]
    assert metrics.forgetting(history) == approx(((0.8 - 0.4) + (0.5 - 0.6)) / 2)
    assert metrics.forgetting(history[-1:]) is None


def test_relabeling_can_be_scored_on_the_old_entities_that_were_hidden():
    text = "Anna met Bo Li in Oslo with insulin"
    anna, bo_li, oslo = Span(0, 4, "PER"), Span(9, 14, "PER"), Span(18, 22, "LOC")
    truth = Document(text, (anna, bo_li, oslo, Span(28, 35, "DRUG")))
    guessed = [replace(oslo, score=0.9), Span(9, 11, "PER", 0.8), Span(28, 35, "LOC", 0.5)]
    relabeling = metrics.Relabeling(Document(text, (anna,)), guessed)
    by_entity, by_word = metrics.count_relabeling(relabeling, truth, ["PER", "LOC"])
    assert (by_entity, by_word) == (Counts(1, 2, 1), Counts(2, 1, 1))


def run(sequence, row, tenths, steps=2):
    made = (
        Step(0, 1, 10.0, "CPU", 900, scores=scoring(9)),
        Step(1, 2, 20.0, "CPU", 1200, None, scoring(tenths, tenths), (Counts(3, 1, 2), Counts())),
    )
    return Run(sequence, row, "tiny", 0, made[:steps])


@pytest.fixture
def files(tmp_path):
    """Two machines' results. The first has the rest of a run that the second left unfinished."""
    one, other = Results(tmp_path / "one.json"), Results(tmp_path / "other.json")
    one.save(run(FIRST, "joint", 8), run(FIRST, "default:all", 6), run(FIRST, "skd:none", 2))
    other.save(run(SECOND, "joint", 8), run(SECOND, "default:all", 4))
    other.save(run(FIRST, "default:all", 6, steps=1))
    other.save(replace(run(SECOND, "skd:none", 2, steps=1), error="The disk is full."))
    return one.path, other.path


def test_a_report_merges_files_and_gives_the_spread_over_orders(files, cli):
    both, first, second = json.loads(cli("bench", "report", *files, "--json").stdout)
    assert [row["row"] for row in both["rows"]] == ["joint", "default:all"]
    figures = both["rows"][1]
    assert figures["micro_f1"] == approx({"mean": 50, "spread": 200**0.5})
    means = {name: figure["mean"] for name, figure in figures.items() if isinstance(figure, dict)}
    expected = {"of_joint": 62.5, "forgetting": 40, "seconds": 15, "peak_mb": 1200}
    expected |= {"relabel_precision": 75, "relabel_recall": 60}
    assert {name: means[name] for name in expected} == approx(expected)
    assert first["rows"][2]["of_joint"] == {"mean": approx(25), "spread": None}
    assert second["unfinished"] == [
        {"row": "skd:none", "seed": 0, "steps": 1, "error": "The disk is full."}
    ]


def test_relabeling_has_no_recall_where_no_old_entity_was_hidden(cli, tmp_path):
    first, second = (whole := run(FIRST, "default:all", 6)).steps
    only_wrong_guesses = replace(second, relabeled=(Counts(0, 2, 0), Counts(0, 3, 0)))
    Results(tmp_path / "r.json").save(replace(whole, steps=(first, only_wrong_guesses)))
    (table,) = json.loads(cli("bench", "report", tmp_path / "r.json", "--json").stdout)
    assert table["rows"][0]["relabel_precision"]["mean"] == 0
    assert not {"relabel_recall", "relabel_word_recall"} & set(table["rows"][0])


def test_some_rows_alone_keep_their_ratio_to_joint(files, cli):
    flags = ["--rows", "skd,default", "--json"]
    (table,) = json.loads(cli("bench", "report", files[0], *flags).stdout)
    ratios = [(row["row"], round(row["of_joint"]["mean"])) for row in table["rows"]]
    assert ratios == [("skd:none", 25), ("default:all", 75)]
    assert "no run" in cli("bench", "report", *files, "--rows", "lwf", fails=True).stderr


def test_the_written_report_has_its_plots_and_keeps_names_as_text(files, cli, tmp_path):
    cli("bench", "report", *files, "--out", tmp_path / "out")
    page = (tmp_path / "out" / "report.md").read_text("utf-8")
    assert "50.0 ± 14.1" in page and "The disk is full." in page and "<b>" not in page
    plots = sorted((tmp_path / "out").glob("*.svg"))
    assert [f"({plot.name})" in page for plot in plots] == [True] * 3
    words = set(ElementTree.parse(plots[0]).getroot().itertext())
    assert {"<b>|news, order first", "80.0 joint", "20.0 skd:none"} <= words


@pytest.mark.parametrize("content", [None, "", "[]", '{"format": 1, "runs": {"a": {}}}'])
def test_a_file_that_holds_no_results_is_refused(content, tmp_path, cli):
    if content is not None:
        (tmp_path / "other.json").write_text(content)
    assert "other.json" in cli("bench", "report", tmp_path / "other.json", fails=True).stderr
