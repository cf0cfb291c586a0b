"""The update, with the tiny encoder. Cases are those that users of other tools have met."""

import json
import os
import signal
import subprocess
import sys

import pytest
import torch

from cilner import Cancelled, CilnerError, Document, Project, Span
from cilner.background import UpdateProcess, cilner_command
from cilner.data import whole_text
from cilner.model.span.model import SpanModel
from cilner.train.methods import METHODS
from cilner.train.schedule import Schedule
from corpus import DOSAGE, FINANCE, MEDICINE, TRAVEL, entities, sentences, unseen_sentences

ALL_THREE = [("Anna", "PER"), ("aspirin", "DRUG"), ("Paris", "LOC")]


@pytest.fixture
def hurried(monkeypatch):
    """A few steps of training, for tests of what an update reads and writes."""
    plan = Schedule.plan
    monkeypatch.setattr(Schedule, "plan", lambda *arguments: plan(*arguments)[:3])


def add_medicine(project, count=30):
    project.import_documents("medicine", sentences(MEDICINE, count, ["DRUG"]))


def files_of(project):
    return sorted(path for path in (project.path / "versions").rglob("*") if path.is_file())


def weights_of(project, version):
    return project.versions.bundle(project.versions[version]).manifest.parts


def f1_on(project, documents, label):
    predicted = project.predict([document.text for document in documents])
    found = {(n, s.key) for n, spans in enumerate(predicted) for s in spans if s.label == label}
    marked = {(n, s.key) for n, d in enumerate(documents) for s in d.spans if s.label == label}
    return 2 * len(found & marked) / (len(found) + len(marked))


def test_case_1_old_types_stay_when_only_the_new_one_is_marked(updated):
    assert entities(updated, "Anna took aspirin in Paris.") == ALL_THREE
    report = updated.drift()
    assert {label: drift.measure for label, drift in report.types.items()} == {
        "PER": "f1",
        "LOC": "f1",
    }
    assert all(drift.f1_change >= -0.02 for drift in report.types.values())


def test_case_2_a_type_that_the_new_text_lacks_survives_without_memory(trained):
    no_places = ["{PER} took {DRUG}", "Take {DRUG} daily.", "{PER} took a break."]
    trained.import_documents("medicine", sentences(no_places, 50, ["DRUG"]))
    result = trained.update(memory="none", accept=True)
    assert result.replayed == 0
    assert result.drift.types["LOC"].after.counts.f1 >= 0.9
    assert entities(trained, "Take insulin daily.") == [("insulin", "DRUG")]


def test_case_3_ten_examples_warn_and_leave_ordinary_words_alone(trained):
    add_medicine(trained, 10)
    result = trained.update(accept=True)
    assert any("Thin data" in warning and "DRUG" in warning for warning in result.warnings)
    assert entities(trained, "We are looking at it today.") == []


def test_case_4_the_head_grows_again_after_a_restart(updated):
    rows = updated.tagger().manifest.rows
    reopened = Project(updated.path)
    reopened.import_documents("dosage", sentences(DOSAGE, 40, ["DOSE"]))
    reopened.update(accept=True)
    assert [row.type_id for row in reopened.tagger().manifest.rows[:3]] == [
        row.type_id for row in rows
    ]
    found = entities(reopened, "Bo took 5 mg of insulin.")
    assert found == [("Bo", "PER"), ("5 mg", "DOSE"), ("insulin", "DRUG")]


def test_case_4_a_new_row_changes_no_prediction_until_training(trained):
    texts = [document.text for document in sentences(MEDICINE, 20, [])]
    model = SpanModel.from_parts(trained.tagger().to_bundle().parts, "cpu")
    before = model.score(texts, [0.05] * 2)
    model.add_rows(1)
    for old, new in zip(before, model.score(texts, [0.05] * 3), strict=True):
        assert [span[:3] for span in new] == [span[:3] for span in old]
        assert [span[3] for span in new] == pytest.approx([span[3] for span in old], abs=1e-3)


def test_case_5_unmarked_is_not_no_where_nobody_checked(project, tmp_path):
    names = ["Anna", "Bo", "Femi", "Greta"]
    endings = ["", " today", " daily", " at noon", " in Oslo", " in Lima"]
    texts = [(name, f"{name} took aspirin{ending}") for name in names for ending in endings]
    people = [Document(text, (Span(0, len(name), "PER"),)) for name, text in texts]
    project.import_documents("people", people[1:])
    project.import_documents("test", people[:1], test=True)
    drugs = ["Take {DRUG} daily.", "Dmitri took {DRUG}", "Dmitri took a break."]
    project.import_documents("drugs", sentences(drugs, 13, ["DRUG"]))
    project.update(accept=True)
    assert entities(project, "Anna took aspirin") == ALL_THREE[:2]
    scores = project.evaluate()
    assert (scores.micro.precision, scores.not_measured) == (1, ("DRUG",))


def test_case_6_held_out_text_has_no_effect_on_the_model(trained, tmp_path, hurried):
    add_medicine(trained)
    first = trained.update().version.number
    held_out = next(document.text for document in trained.documents if document.held_out)
    trained.import_documents("again", [Document(held_out.upper(), (Span(0, 2, "DRUG"),))])
    trained.import_documents("test", sentences(DOSAGE, 9, ["DRUG"]), test=True)
    second = trained.update().version.number
    assert weights_of(trained, second) == weights_of(trained, first)
    assert trained.tagger(second).thresholds == trained.tagger(first).thresholds


def test_case_13_long_text_is_read_to_its_end(updated):
    filler = "We are looking at it today. " * 500
    text = f"{filler}{'x' * 5000} {filler}Carla Diaz took folic acid in New York."
    assert entities(updated, text)[-3:] == [
        ("Carla Diaz", "PER"),
        ("folic acid", "DRUG"),
        ("New York", "LOC"),
    ]
    assert list(updated.predict(["", " \n"])) == [[], []]


def test_case_13_an_entity_at_any_window_edge_is_found_once(updated):
    for words in range(90, 135):
        text = "today " * words + "We are looking at Cape Town with Bo. " + "today " * 40
        assert entities(updated, text).count(("Cape Town", "LOC")) == 1


def test_case_13_marks_at_the_end_of_a_long_document_are_learnt(project):
    text, spans = "We are looking at it today. " * 430, []
    for sentence in sentences(MEDICINE, 30, ["DRUG"]):
        spans += [Span(s.start + len(text), s.end + len(text), s.label) for s in sentence.spans]
        text += sentence.text + " "
    project.import_documents(
        "long", [Document(text, tuple(spans)), Document(""), Document("x" * 5000)]
    )
    project.update(accept=True)
    (found,) = project.predict([text])
    assert [span.key for span in found] == [span.key for span in spans]


def test_the_limit_on_a_spans_length_grows_with_the_data(project):
    title = "The clinic ran out of it and we are looking at it with a break at noon today"
    starts = ["Bo took", "Take", "Anna met", "It rained in"]
    marked = [
        Document(f"{s} {title}.", (Span(len(s) + 1, len(s) + 1 + len(title), "TITLE"),))
        for s in starts
    ]
    project.import_documents("titles", marked)
    project.update(accept=True)
    assert entities(project, f"Take {title}.") == [(title, "TITLE")]


def test_a_bad_batch_is_learnt_removed_and_its_type_relearnt(cli, updated):
    probe = sentences(MEDICINE, 40, ["DRUG"], seed=9)
    earlier = f1_on(updated, probe, "DRUG")
    wrong = [
        Document(d.text, (Span(d.text.index("took"), d.text.index("took") + 4, "DRUG"),))
        for d in sentences(["{PER} took {DRUG} in {LOC} today."], 90, [])
    ]
    updated.import_documents("wrong", wrong)
    updated.update(accept=True, memory="none")
    assert f1_on(updated, probe, "DRUG") < earlier - 0.2

    assert "--relearn DRUG" in cli("remove", updated, "wrong").stderr
    cli("update", updated, "--relearn", "DRUG", "--accept")
    assert f1_on(updated, probe, "DRUG") >= earlier - 0.02


def test_a_rejected_guess_is_unlearnt(trained):
    texts = [
        d.text for d in sentences(["{PER} flew to Lima today.", "{PER} lives in Lima."], 16, [])
    ]
    trained.import_documents("unmarked", [Document(f"{text} ", checks=()) for text in texts])
    for document in trained.documents.read(trained.documents.find(containing="Lima")):
        start = document.text.index("Lima")
        trained.editor.record(document.id, rejected=[Span(start, start + 4, "LOC")])
    trained.update(accept=True)
    assert entities(trained, "Bo lives in Lima.") == [("Bo", "PER")]
    assert entities(trained, "Bo lives in Oslo.") == [("Bo", "PER"), ("Oslo", "LOC")]


def test_case_12_a_new_type_round_an_old_one_takes_it_over(trained):
    trained.import_documents("finance", sentences(FINANCE, 40, ["BANK"]))
    outcomes = trained.update(accept=True).drift.types["LOC"].outcomes
    assert entities(trained, "Bo flew to Bank of England.") == [
        ("Bo", "PER"),
        ("Bank of England", "BANK"),
    ]
    assert outcomes["taken_over"] > 10 * outcomes["lost"]


def test_a_declared_kind_wins_in_flat_output_and_joins_its_parent_in_nested(trained):
    trained.types.add("CAPITAL", parent="LOC")
    capitals = {"Paris", "Oslo", "Lima"}
    documents = [
        Document(
            d.text + " ",
            tuple(
                Span(s.start, s.end, "CAPITAL")
                for s in d.spans
                if d.text[s.start : s.end] in capitals
            ),
        )
        for d in sentences(TRAVEL, 60, ["LOC"], seed=3)
    ]
    trained.import_documents("capitals", documents)
    assert not trained.update(accept=True).drift.drifted
    assert entities(trained, "It rained in Oslo.") == [("Oslo", "CAPITAL")]
    assert entities(trained, "It rained in Oslo.", nested=True) == [
        ("Oslo", "CAPITAL"),
        ("Oslo", "LOC"),
    ]
    assert entities(trained, "It rained in Lagos.") == [("Lagos", "LOC")]


def test_either_relabeling_or_distillation_alone_keeps_the_old_types(trained):
    add_medicine(trained)
    for other in ("relabel", "distil"):
        result = trained.update(memory="none", without=[other])
        assert result.drift.overall.after.counts.f1 >= 0.9
        assert bool(result.version.details["relabeled"]) == (other == "distil")
    with_neither = trained.update(memory="none", without=["relabel", "distil"])
    assert with_neither.drift.overall.after.counts.precision < 0.5


def test_old_and_new_types_are_found_by_names_that_training_never_saw(updated):
    probe = unseen_sentences(MEDICINE, 60, ["PER", "LOC", "DRUG"])
    # A model that only remembered names would score 0.
    assert min(f1_on(updated, probe, label) for label in ("PER", "LOC", "DRUG")) > 0.5


def test_each_part_changes_what_is_learnt_and_a_seed_repeats_it(trained, hurried):
    add_medicine(trained)

    def learnt(**options):
        version = trained.update(device="cpu", **options).version.number
        return tuple(weights_of(trained, version).items())

    variants = [learnt(), learnt(seed=1), *(learnt(without=[p]) for p in METHODS["default"].parts)]
    assert len(set(variants)) == len(variants)
    torch.rand(3)
    assert learnt() == variants[0]


def test_relabeled_spans_are_kept_as_guesses_and_never_as_marks(updated):
    guesses = updated.guesses.find(version=1)
    assert {guess.span.label for guess in guesses} == {"PER", "LOC"}
    for guess in guesses:
        assert {span.label for span in updated.documents[guess.document_id].merged().spans} <= {
            "DRUG"
        }


@pytest.mark.parametrize(
    ("memory", "least", "most"), [("all", 100, 130), ("3", 3, 6), ("none", 0, 0)]
)
def test_memory_bounds_what_is_replayed(cli, trained, hurried, memory, least, most):
    add_medicine(trained)
    report = json.loads(cli("update", trained, "--memory", memory, "--json").stdout)
    assert least <= report["replayed"] <= most


def test_without_memory_no_earlier_mark_is_read_on_text_imported_again(trained, hurried):
    again = [Document(document.text) for document in trained.dump()]
    trained.import_documents(
        "again", [*again, *sentences(MEDICINE, 9, ["DRUG"])], checked_for=["DRUG"]
    )
    with_marks_there = trained.update(memory="none")
    trained.remove("travel")
    with_marks_gone = trained.update(memory="none")
    assert with_marks_there.replayed == 0
    assert weights_of(trained, 2) == weights_of(trained, with_marks_gone.version.number)


def test_a_candidate_waits_and_accepting_and_rolling_back_move_a_pointer(cli, trained, hurried):
    add_medicine(trained)
    pending = trained.pending()
    cli("update", trained)
    files = {path: path.read_bytes() for path in files_of(trained)}
    assert (trained.tagger().version, trained.pending()) == (1, pending)
    cli("accept", trained)
    assert (trained.tagger().version, trained.pending()) == (2, {})
    cli("rollback", trained)
    assert (trained.tagger().version, trained.pending()) == (1, pending)
    history = json.loads(cli("versions", trained, "--json").stdout)
    assert [version["status"] for version in history] == ["accepted", "earlier"]
    assert {path: path.read_bytes() for path in files_of(trained)} == files
    assert "no parent" in cli("rollback", trained, fails=True).stderr


def test_versions_share_the_frozen_weights(updated):
    names = [path.name for path in files_of(updated)]
    assert [sum(part in name for name in names) for part in ("frozen", "tuned", "head")] == [
        1,
        1,
        2,
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "nothing new to learn"),
        (["--method", "magic"], "no such method"),
        (["--memory", "-1"], "all, none, or a number"),
        (["--method", "finetune", "--memory", "5"], "reads no earlier text"),
        (["--relearn", "NOPE"], "no type 'NOPE'"),
        (["--relearn", "PER", "--memory", "none"], "reads no mark of it"),
        (["--relearn", "PER", "--without", "luck"], "no part 'luck'"),
        (["--relearn", "PER", "--device", "cuda:99"], "no such device"),
    ],
)
def test_a_bad_update_is_explained_and_changes_nothing(cli, trained, flags, cause):
    trained.import_documents("unmarked", [Document("Nobody has read this.")])
    before = files_of(trained), list(trained.versions)
    assert cause in cli("update", trained, *flags, fails=True).stderr
    assert (files_of(trained), list(trained.versions)) == before


def test_a_second_update_is_refused_while_marks_made_meanwhile_stay_pending(trained, hurried):
    add_medicine(trained)
    refusals = []

    def meddle(progress):
        if progress.stage == "Training" and not refusals:
            with pytest.raises(CilnerError, match="another update is running") as refusal:
                Project(trained.path).update()
            refusals.append(refusal)
            late = Document(
                "Take codeine now", (Span(5, 12, "DRUG"),), whole_text("Take codeine now", ["DRUG"])
            )
            Project(trained.path).import_documents("late", [late])

    trained.update(accept=True, on_progress=meddle)
    assert refusals
    assert trained.pending() == {"DRUG": 1}


@pytest.mark.parametrize("stage", ["Reading", "Training", "Saving"])
def test_a_cancelled_update_leaves_nothing(trained, hurried, stage):
    add_medicine(trained)
    before = files_of(trained), list(trained.versions), entities(trained, "Bo lives in Oslo.")

    def cancel(progress):
        if progress.stage == stage:
            raise Cancelled

    with pytest.raises(Cancelled):
        trained.update(on_progress=cancel)
    assert (
        files_of(trained),
        list(trained.versions),
        entities(trained, "Bo lives in Oslo."),
    ) == before
    assert trained.update().version.number == 2


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGINT for one process")
def test_ctrl_c_in_training_stops_cleanly(trained):
    add_medicine(trained)
    command = [*cilner_command(), "update", "--as-child", str(trained.path)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as child:
        next(line for line in child.stdout if "Training" in line)
        os.kill(child.pid, signal.SIGINT)
        child.stdout.read()
        complaint = child.stderr.read()
    assert (child.returncode, complaint.split(".")[0]) == (130, "Cancelled")
    assert len(list(trained.versions)) == 1


def test_a_child_process_passes_its_error_on(trained):
    with pytest.raises(CilnerError, match="nothing new to learn"):
        UpdateProcess(trained.path).wait()
