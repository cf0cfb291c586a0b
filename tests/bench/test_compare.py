"""The benchmark's commands, from a corpus to a report."""

import json
import os
import subprocess
import sys

import pytest

from cilner import Project, formats
from cilner.bench.compare.metrics import pooled
from cilner.bench.compare.results import Results

QUICK = "default/effort=0.1"


@pytest.fixture
def compare(cli, folder, tmp_path, tiny_encoder):
    def run(*flags, fails=False):
        common = ["--work", tmp_path / "work", "--encoder", tiny_encoder, "--json"]
        return cli("bench", "compare", folder, *common, *flags, fails=fails)

    return run


def saved(tmp_path):
    return list(Results(tmp_path / "work" / "results.json").read().values())


def test_runs_come_in_the_order_given_and_none_twice(compare, tmp_path):
    (tmp_path / "back.json").write_text('[["DRUG"], ["PER"]]')
    rows = "skd/no-controller/span-loss=BCE,default,default:all/effort=1,skd-ablations@back"
    flags = ["--rows", rows, "--order", f"own,{tmp_path / 'back.json'}", "--dry-run"]
    runs = [(run["row"], run["order"]) for run in json.loads(compare(*flags).stdout)]
    assert runs[:5] == [
        ("skd:none/no-controller/span-loss=bce", "own"),
        ("skd:none/no-controller/span-loss=bce", "back"),
        ("default:all", "own"),
        ("default:all", "back"),
        ("skd:none", "back"),
    ]
    assert not (tmp_path / "work").exists()


def test_every_row_of_every_set_is_one_that_an_update_takes(compare):
    runs = json.loads(compare("--rows", "methods,ablations,spacy", "--dry-run").stdout)
    assert {"joint", "cfner:none", "learning-o:5/contrast=plain"} <= {run["row"] for run in runs}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--rows", "default,magic"], "no such method"),
        (["--rows", "skd:5"], "reads no earlier text"),
        (["--rows", "default/relabel"], "no-PART"),
        (["--rows", "default@other"], "no order 'other'"),
        (["--rows", "spacy-chained:5"], "takes no memory"),
        (["--rows", ""], "nothing to run"),
        (["--protocol", "shuffle"], "filter or split"),
        (["--seeds", "a"], "whole numbers"),
        (["--order", "alphabetical"], "fewnerd-coarse-4"),
        (["--order", "ontonotes-1"], "no mark of PRODUCT"),
        (["--hold-back", "40"], "Step 0"),
        (["--train", "missing.conll"], "no such file"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(flags, words, compare, tmp_path):
    assert words in compare(*flags, fails=True).stderr
    assert not (tmp_path / "work").exists()


def test_the_scores_are_those_that_evaluate_gives(compare, started, folder, tmp_path):
    rows = "--rows", "default/effort=0.5,joint/effort=0.5"
    (table,) = json.loads(compare(*rows, "--keep").stdout)
    default, joint = table["rows"]
    (path,) = (tmp_path / "work" / "runs").glob("default*/project")
    with Project(path) as project:
        scores = project.evaluate(folder / "test.conll")
        assert [version.status for version in project.versions] == ["pruned", "accepted"]
    assert default["micro_f1"]["mean"] == pytest.approx(100 * scores.micro.f1)
    assert default["macro_f1"]["mean"] == pytest.approx(100 * scores.macro_f1)
    assert min(default["micro_f1"]["mean"], joint["micro_f1"]["mean"]) > 70
    assert [len(run.steps) for run in saved(tmp_path)] == [2, 1]

    compare(*rows)
    assert started == ["default:all/effort=0.5", "joint/effort=0.5"]


def test_test_filter_scores_only_text_with_a_learnt_type(compare, started, monkeypatch, folder):
    read = []
    monkeypatch.setattr(
        "cilner.bench.compare.project_learner.ProjectLearner.predict",
        lambda self, version, texts: read.append(len(texts)) or [[]] * len(texts),
    )
    (folder / "steps.json").write_text('[["LOC"], ["PER", "DRUG"]]')
    compare("--rows", "joint-each-step/effort=0.01", "--test-protocol", "filter")
    test = formats.read(folder / "test.conll")
    assert read == [sum(any(s.label == "LOC" for s in d.spans) for d in test), 20]


def test_the_steps_and_the_scoring_can_be_cut_short(compare, started, folder, tmp_path):
    (folder / "steps.json").write_text('[["LOC"], ["PER"], ["DRUG"]]')
    other = (folder / "test.conll").rename(tmp_path / "other.conll")
    flags = ["--steps", 2, "--last-only", "--test", other, "--scored", 9, "--sentences", 8]
    (table,) = json.loads(compare("--rows", "default/effort=0.01", *flags).stdout)
    assert (table["steps"], table["test"], table["scored"]) == (2, "other.conll", 9)
    assert [step.scores is not None for step in saved(tmp_path)[0].steps] == [False, True]


def test_a_spacy_row_starts_from_the_named_pipeline(compare, started, spacy_pipeline, tmp_path):
    flags = ["--spacy-pipeline", spacy_pipeline, "--spacy-epochs", 1, "--steps", 1]
    compare("--rows", "spacy-chained", "--sentences", 8, *flags)
    (run,) = saved(tmp_path)
    assert (run.model, run.finished) == (f"{spacy_pipeline.name}, 1 epochs", True)


def test_a_failed_run_stops_no_other_and_is_taken_up_again(compare, started, monkeypatch, tmp_path):
    """It fails with its second version made and not yet recorded, as a kill could leave it."""
    tagger, asked = Project.tagger, []

    def fail_once(self, version, **options):
        asked.append(version)
        if len(asked) == 2:
            raise OSError("The disk is full.")
        return tagger(self, version, **options)

    monkeypatch.setattr(Project, "tagger", fail_once)
    flags = ["--rows", "default:none/effort=0.5,joint/effort=0.1", "--protocol", "split"]
    assert "The disk is full." in compare(*flags, fails=True).stderr
    assert "The disk is full." in (tmp_path / "work" / "report.md").read_text("utf-8")
    assert [(run.steps_done, run.finished) for run in saved(tmp_path)] == [(1, False), (2, True)]
    first_step = saved(tmp_path)[0].steps[0]

    (table,) = json.loads(compare(*flags).stdout)
    assert (saved(tmp_path)[0].steps[0], table["unfinished"]) == (first_step, [])
    assert table["rows"][0]["relabel_precision"]["mean"] > 50
    assert not list((tmp_path / "work").rglob("project.db"))


def test_the_spacy_rows_learn_each_steps_types(compare, started, tmp_path):
    compare("--rows", "spacy", "--spacy-epochs", "4", "--sentences", "24")
    chained, rehearsal = (run.steps[-1] for run in saved(tmp_path))
    assert all(pooled(task).right for task in (*chained.scores, *rehearsal.scores))
    assert chained.relabeled is None and rehearsal.relabeled[0].marks > 0


def test_two_steps_takes_several_methods_and_any_file(cli, started, folder, tmp_path, tiny_encoder):
    formats.write(formats.read(folder / "train.conll"), tmp_path / "brat", "brat")
    flags = ["--work", tmp_path / "work", "--encoder", tiny_encoder, "--hold-back", 10, "--nested"]
    flags += ["--method", "finetune/effort=0.3", "--types", "PER,DRUG", "--json"]
    first, second, joint = json.loads(cli("bench", "two-steps", tmp_path / "brat", *flags).stdout)
    assert (first["new_f1"], joint["run"]) == (None, "all types at once")
    assert second["old_f1"] < second["f1"] < joint["f1"]


def test_steps_gives_each_updates_cost_and_the_last_scores(cli, started, folder, tiny_encoder):
    (folder / "steps.json").write_text('[["DRUG"]]')
    flags = ["--work", folder / "work", "--encoder", tiny_encoder, "--memory", "none", "--json"]
    (record,) = json.loads(cli("bench", "steps", folder, *flags).stdout)
    assert record["micro_f1"] == record["first_step_f1"] > 70
    assert record.keys() >= {"step", "version", "seconds", "peak_mb", "macro_f1"}


KILLED_AFTER_A_STEP = """
import os, signal, sys
sys.modules["spacy"] = None
if "compare-one" in sys.orig_argv:
    from cilner.bench.compare.results import Results
    save = Results.save
    Results.save = lambda self, run: save(self, run) or os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGKILL")
def test_a_run_needs_no_spacy_and_survives_a_kill(compare, folder, tmp_path, tiny_encoder, request):
    (tmp_path / "sitecustomize.py").write_text(KILLED_AFTER_A_STEP)
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-Pm", "cilner", "bench", "compare", folder, "--rows", QUICK]
    command += ["--work", tmp_path / "work", "--encoder", tiny_encoder, "--jobs", "2"]
    ended = subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True)
    assert (ended.returncode, b"ended with code -9" in ended.stderr) == (1, True), ended.stderr
    (killed,) = saved(tmp_path)
    assert killed.steps_done == 1

    request.getfixturevalue("started")
    compare("--rows", QUICK)
    (resumed,) = saved(tmp_path)
    assert (resumed.steps[0], resumed.steps[1].version) == (killed.steps[0], 2)
