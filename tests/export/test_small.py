"""`export --small`."""

import json
import os
import pickle
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import spacy
import torch
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from cilner import Cancelled, CilnerError, Document, Project, Span
from cilner.data import whole_text
from cilner.drift.scoring import Counts, count_agreement
from cilner.export import read_report
from cilner.fast.runtime import open_graph
from cilner.model.bundle import Bundle, LabelSpec, Manifest
from cilner.model.tagger import Tagger
from cilner.model.windows import Windower
from cilner.rules import Rule
from cilner.small import encoder
from cilner.small.head import Head
from cilner.small.report import SmallReport, TypeReport
from cilner.small.tagger import lay_out
from cilner.small.targets import entities_of, replace_mentions, set_targets
from corpus import FINANCE, MEDICINE, NAMES, TRAVEL, sentences

TEMPLATES = TRAVEL + MEDICINE + FINANCE
UNMARKED = [Document(d.text) for d in sentences(TEMPLATES, 350, [], seed=2)]
TEXTS = [document.text for document in sentences(TEMPLATES, 60, [], seed=9)]


@pytest.fixture(scope="module", autouse=True)
def narrow_head():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cilner.small.head.WIDTH", 48)
        patch.setattr("cilner.small.head.SPAN_WIDTH", 32)
        patch.setattr("cilner.small.training.PIECES_A_BATCH", 192)
        patch.setattr("cilner.small.training.LEARNING_RATE", 0.02)
        yield


@pytest.fixture
def untrained(monkeypatch):
    monkeypatch.setattr("cilner.small.training.EPOCHS", 0)
    monkeypatch.setattr("cilner.small.training.LEAST_STEPS", 1)


@pytest.fixture(scope="module")
def both(hub_tagger, tiny_encoder, tmp_path_factory):
    """An adopted tagger with BANK added. People have since said that Femi is never a person."""
    folder = tmp_path_factory.mktemp("both") / "both"
    with Project.create(folder, adopt=hub_tagger, encoder=str(tiny_encoder)) as project:
        project.import_documents("finance", sentences(FINANCE, 30, ["BANK"]))
        project.update(accept=True)
        project.import_documents("test", sentences(TRAVEL, 15, ["LOC"], seed=3), test=True)
        project.import_documents("unmarked", UNMARKED)
        project.import_documents("femi", [*map(without_femi, list(project.dump()))])
        project.rules.add(Rule("always", "LOC", "noon"))
        yield project


def without_femi(document):
    starts = [at for at in range(len(document.text)) if document.text.startswith("Femi", at)]
    return Document(document.text, (), (), tuple(Span(at, at + 4, "PER") for at in starts))


@pytest.fixture(scope="module")
def small(both, tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CILNER_HOME", str(folder / "user"))
        return both.export(folder / "pipeline", small=True, student=str(tiny_encoder), wheel=True)


def test_the_student_answers_as_the_version_and_the_rules_do(both, small):
    tagger = spacy.load(small).get_pipe("cilner").tagger
    texts = [text for text in TEXTS if "Femi" not in text]
    assert tagger.labels == both.tagger().labels
    for nested in (False, True):
        counts = count_agreement(*(t.predict(texts, nested=nested) for t in (both, tagger)))
        assert counts.marks > 50 and counts.f1 > 0.9
    assert ("noon", "LOC") in [
        (e.text, e.label_) for e in spacy.load(small)("Bo met Bo at noon.").ents
    ]


def test_peoples_marks_overrule_the_version(both, small):
    text = "Femi flew to Oslo today."
    assert [span.label for span in next(both.predict([text]))] == ["PER", "LOC"]
    assert [entity.label_ for entity in spacy.load(small)(text).ents] == ["LOC"]


def test_the_report_and_the_card_say_what_was_lost(small, tiny_encoder):
    report, card = read_report(small), (small / "README.md").read_text("utf-8")
    assert report.types["PER"].agreement.missed > report.types["LOC"].agreement.missed
    assert report.types["LOC"].source.marks >= 10 and not report.types["PER"].source.marks
    assert f"F1 {report.agreement:.1f}" in card and "held-out marks" in card
    assert tiny_encoder.name in card and str(tiny_encoder) not in card
    assert not any(b"rained in" in path.read_bytes() for path in small.glob("cilner/*/*"))


def test_a_text_gets_the_same_answer_in_any_company(small, monkeypatch):
    tagger = pickle.loads(pickle.dumps(spacy.load(small).get_pipe("cilner"))).tagger
    texts = [*TEXTS, "", " ", ".", "Oslo", "\ud800", "It rained in Oslo. " * 150]
    alone = [spans for text in texts for spans in tagger.predict([text])]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert count_agreement(alone, tagger.predict(texts)).f1 == 1
    assert len(alone[-1]) == 150


def test_it_runs_where_torch_is_absent(small, tmp_path):
    expected = [[[e.text, e.label_] for e in doc.ents] for doc in spacy.load(small).pipe(TEXTS)]
    with zipfile.ZipFile(next(small.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    process = subprocess.run(
        [sys.executable, Path(__file__).with_name("without_torch.py"), "en_cilner_both", small],
        input=json.dumps(TEXTS),
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert process.returncode == 0, process.stderr
    for way, found in json.loads(process.stdout).items():
        assert found == expected, way


def test_a_poor_model_is_written_only_on_request(cli, both, tiny_encoder, tmp_path, untrained):
    command = "export", both, tmp_path / "out", "--small", "--student", tiny_encoder
    refusal = cli(*command, fails=True).stderr
    assert "F1 0.0" in refusal and "--agreement 0" in refusal and not any(tmp_path.iterdir())
    result = cli(*command, "--agreement", 0)
    assert "often differs" in result.stderr
    assert all(words in result.stdout for words in ("BANK", "MB", "words a second", "a quarter"))


def test_an_adopted_spacy_pipeline_gives_way_to_the_student(
    cli, spacy_pipeline, tiny_encoder, tmp_path, untrained
):
    flags = "--small", "--student", tiny_encoder, "--agreement", 0, "--json"
    with Project.create(tmp_path / "project", adopt=spacy_pipeline) as project:
        assert (
            "cilner import" in cli("export", project, tmp_path / "out", *flags, fails=True).stderr
        )
        project.import_documents("long", [Document("\n".join(d.text for d in UNMARKED * 3))])
        report = json.loads(cli("export", project, tmp_path / "out", *flags).stdout)
    assert report["passages"] > 1 and report["types"]["PER"]["agreement"]["missed"] > 10
    assert spacy.load(tmp_path / "out").pipe_names == ["cilner"]


def test_a_cancelled_export_leaves_nothing(both, tiny_encoder, tmp_path):
    def cancel(progress):
        if progress.loss:
            raise Cancelled

    with pytest.raises(Cancelled):
        both.export(tmp_path / "out", small=True, student=str(tiny_encoder), on_progress=cancel)
    assert not any(tmp_path.iterdir())


def test_mistakes_are_explained(cli, both, small, tmp_path):
    out = tmp_path / "out"
    assert "Choose one" in cli("export", both, out, "--small", "--fast", fails=True).stderr
    assert "only a small" in cli("export", both, out, "--student", "x", fails=True).stderr
    assert (
        "config.json" in cli("export", both, out, "--small", "--student", small, fails=True).stderr
    )
    assert "cannot learn" in cli("init", out, "--from", small, fails=True).stderr
    bundle = Bundle.read(small / "cilner")
    newer = {**bundle.parts, "small-settings.json": b'{"format": 99}'}
    with pytest.raises(CilnerError, match="Upgrade cilner"):
        Tagger.from_bundle(Bundle.of(bundle.manifest, newer))


def test_the_graph_of_the_head_gives_torchs_scores(tiny_encoder):
    windower = Windower(Tokenizer.from_file(str(tiny_encoder / "tokenizer.json")), 512)
    windows = [window for text in TEXTS[:7] for window in windower.cut(text, 4)]
    layout = lay_out(windows, [window.spans(4) for window in windows])
    torch.manual_seed(0)
    states = 3 * torch.randn(len(layout["shapes"]), 10) + 1
    head = Head(states, 4, 3).eval().requires_grad_(False)
    for weight in head.parameters():
        weight.normal_(std=0.2)
    expected = head(states, {name: torch.from_numpy(own) for name, own in layout.items()})
    (found,) = open_graph(head.to_onnx()).run(None, {"states": states.numpy(), **layout})
    assert np.abs(found - expected.sigmoid().numpy()).max() < 1e-4


TEXT = "Lincoln met Ada at the Bank of Oslo"
GUESSES = [Span(0, 7, "LOC", 0.9), Span(12, 15, "POET", 0.8), Span(31, 35, "LOC", 0.95)]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ({}, ["Lincoln LOC", "Ada POET", "Oslo LOC"]),
        ({"spans": (Span(0, 7, "PER"),)}, ["Lincoln PER", "Ada POET", "Oslo LOC"]),
        ({"spans": (Span(23, 35, "BANK"),)}, ["Lincoln LOC", "Ada POET", "Bank of Oslo BANK"]),
        ({"spans": (Span(8, 11, "UNLEARNT"),)}, ["Lincoln LOC", "Ada POET", "Oslo LOC"]),
        ({"rejected": (Span(0, 7, "LOC"),)}, ["Ada POET", "Oslo LOC"]),
        ({"checks": whole_text(TEXT, ["PER"])}, ["Lincoln LOC", "Oslo LOC"]),
        (
            {"checks": whole_text(TEXT, ["LOC"]), "unsure": (Span(31, 35, "LOC"),)},
            ["Ada POET", "Oslo LOC"],
        ),
    ],
)
def test_what_people_said_changes_the_targets(said, expected):
    rows = [LabelSpec(0, name, 0.3) for name in ("PER", "LOC", "BANK")]
    teacher = Tagger(Manifest("none", 1, "", "en", (*rows, LabelSpec(0, "POET", 0.3, "PER"))), None)
    targets = set_targets(Document(TEXT, **said), GUESSES, teacher)
    assert [f"{TEXT[s.start : s.end]} {s.label}" for s in teacher.decode(targets.spans)] == expected


def test_replaced_mentions_keep_their_types():
    passages = [
        Document(d.text, tuple(Span(*span.key, 1.0) for span in d.spans))
        for d in sentences(TEMPLATES, 50, list(NAMES))
    ]
    copies = list(replace_mentions(passages, random.Random(0)))
    mentions = [(c.text[s.start : s.end], s.label) for c in copies for s in entities_of(c)]
    assert len(mentions) == sum(len(passage.spans) for passage in passages)
    assert all(words in NAMES[label] for words, label in mentions)
    assert sum(any(p.text in copy.text for copy in copies) for p in passages) < 25


def test_a_large_vocabulary_keeps_the_pieces_of_the_projects_script(monkeypatch):
    pieces = ["<unk>", "да", "a", "b", "нет", "ba", "bb", "abab"]
    tokenizer = Tokenizer(Unigram([(p, -1 - n / 10) for n, p in enumerate(pieces)], unk_id=0))
    tokenizer.add_special_tokens(["<unk>"])
    monkeypatch.setattr(encoder, "MOST_VOCABULARY", 5)
    trimmed, kept = encoder._trim_vocabulary(tokenizer, ["abab"])
    assert [pieces[index] for index in kept] == ["<unk>", "a", "b", "ba", "abab"]
    assert trimmed.encode("ababbaд").ids == [4, 3, 0]


@pytest.mark.parametrize(
    ("trial", "has_room", "outlook"),
    [
        (60, True, "about 86, and four times as much about 90"),
        (81, True, "may not"),
        (60, False, "no more"),
    ],
)
def test_the_outlook_follows_the_learning_curve(trial, has_room, outlook):
    types = {"PER": TypeReport(Counts(80, 20, 20), Counts(), Counts())}
    assert outlook in SmallReport(types, 50, 1000, trial, has_room, 1, 1, 1, 1).outlook
