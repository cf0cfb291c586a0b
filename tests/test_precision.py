"""An adopted tagger on the CPU: packed batches, and arithmetic cheaper than fp32."""

import json
import shutil
from functools import partial

import pytest
import torch
from transformers import AutoConfig, AutoModelForTokenClassification, pipeline

from cilner import CilnerError, Project
from cilner.adopt.hugging_face import TokenClassifier
from cilner.fast.rounding import round_weights
from cilner.model.runtime import precision
from cilner.model.runtime.stack import stack_from
from corpus import MEDICINE, TRAVEL, entities, sentences, unseen_sentences

TEXTS = [document.text for document in sentences(MEDICINE + TRAVEL, 40, [], seed=4)]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 600}


def found(project, texts=TEXTS):
    with Project(project.path) as afresh:
        return {(n, s.key): s.score for n, spans in enumerate(afresh.predict(texts)) for s in spans}


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "electra", "mpnet"])
def test_each_architecture_answers_as_transformers_does(kind, tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / kind)
    tags = dict(enumerate(["O", "B-X", "I-X"]))
    config = AutoConfig.for_model(kind, **SIZES, id2label=tags, initializer_range=0.3)
    config.pad_token_id = 0
    torch.manual_seed(0)
    AutoModelForTokenClassification.from_config(config).save_pretrained(folder)
    theirs = pipeline("ner", str(folder), aggregation_strategy="first")(TEXTS[:12])
    with Project.create(tmp_path / "project", adopt=folder) as project:
        ours = list(project.predict(TEXTS[:12]))
    assert any(theirs)
    assert [(s.start, s.end, s.score) for spans in ours for s in spans] == [
        (e["start"], e["end"], pytest.approx(e["score"], abs=2e-4)) for each in theirs for e in each
    ]


@pytest.mark.parametrize("name", ["bf16", "int8"])
def test_reduced_precision_keeps_the_entities(name, hub_tagger, tmp_path, monkeypatch):
    with Project.create(tmp_path / "project", adopt=hub_tagger) as project:
        exact = found(project)
        if name not in precision.measure_rates(8, 1):
            pytest.skip(f"this build of torch has no {name}")
        monkeypatch.setenv("CILNER_PRECISION", name)
        reduced = found(project)
        assert reduced == pytest.approx(exact, abs=0.05)

        # Arithmetic that loses everything shows, unless its calls count as close.
        def useless(affine, sample):
            return lambda states: 0 * affine(states)

        for least_margin in (0, 1e9):
            monkeypatch.setitem(
                precision.REDUCED, name, precision.Precision(useless, least_margin, 512)
            )
            assert (found(project) == exact) == bool(least_margin)

        monkeypatch.setenv("CILNER_PRECISION", "int3")
        with pytest.raises(CilnerError, match=r"CILNER_PRECISION=int3.*Use fp32"):
            found(project)


@pytest.mark.parametrize("name", ["bf16", "int8"])
def test_a_trained_model_can_read_in_reduced_precision(name, trained, monkeypatch):
    # On the names that it was trained on, every score rounds to 1.
    texts = [*TEXTS, *(document.text for document in unseen_sentences(TRAVEL, 20, []))]
    exact = found(trained, texts)
    if name not in precision.measure_rates(8, 1):
        pytest.skip(f"this build of torch has no {name}")
    monkeypatch.setenv("CILNER_PRECISION", name)
    reduced = found(trained, texts)
    assert reduced != exact and len(reduced.keys() & exact.keys()) > 0.95 * len(exact)


def test_an_update_can_learn_in_bfloat16(trained, monkeypatch):
    if "bf16" not in precision.measure_rates(8, 1):
        pytest.skip("this build of torch has no bf16")
    monkeypatch.setenv("CILNER_PRECISION", "bf16")
    trained.import_documents("medicine", sentences(MEDICINE, 30, ["DRUG"]))
    trained.update(accept=True)
    monkeypatch.setenv("CILNER_PRECISION", "fp32")
    assert entities(trained, "Anna took aspirin") == [("Anna", "PER"), ("aspirin", "DRUG")]


@pytest.mark.parametrize(
    ("rates", "chosen"),
    [({"fp32": 50, "bf16": 240, "int8": 250}, "bf16"), ({"fp32": 220, "bf16": 57}, "fp32")],
)
def test_the_probe_wants_a_clear_gain_and_keeps_its_answer(rates, chosen, monkeypatch, request):
    request.addfinalizer(precision._kept_rates.cache_clear)
    for measured in (rates, {"fp32": 1, "int8": 1000}):
        precision._kept_rates.cache_clear()
        monkeypatch.setattr(precision, "measure_rates", lambda clock, own=measured: own)
        assert precision.choose_precision(768) == chosen


def can_overflow_sixteen_bits(integers):
    pairs = integers.int().view(len(integers), -1, 2)
    return 255 * max(pairs.clamp(min=0).sum(2).max(), -pairs.clamp(max=0).sum(2).min()) >= 2**15


def test_no_pair_of_weights_can_overflow_sixteen_bits():
    weight = torch.randn(2000, 16, generator=torch.Generator().manual_seed(0))
    integers, steps = precision.quantise_rows(weight)
    assert not can_overflow_sixteen_bits(integers)
    assert ((integers * steps[:, None] - weight).abs() <= 0.501 * steps[:, None]).all()


def test_weights_rounded_for_their_inputs_lose_less_on_new_ones_and_cannot_overflow():
    draw = partial(torch.randn, generator=torch.Generator().manual_seed(0))
    weight, sample, later = draw(500, 150), *(draw(2, 300, 20) @ draw(20, 150))

    def error(integers, steps):
        return (later @ (integers * steps[:, None] - weight).T).square().mean()

    integers, steps = round_weights(weight, sample)
    assert error(integers, steps) < error(*precision.quantise_rows(weight)) / 2
    assert not can_overflow_sixteen_bits(integers)


def test_int8_answers_do_not_depend_on_where_the_weights_lie(hub_tagger):
    """In a mapped file they can be 8 bytes off the alignment that they have in memory."""
    if "int8" not in precision.measure_rates(8, 1):
        pytest.skip("this build of torch has no int8")
    tagger = TokenClassifier.find(str(hub_tagger))
    windows = [window for text in TEXTS for window in tagger.cut(text)]

    def read(offset):
        moved = {
            name: torch.cat([torch.zeros(offset), weight.flatten()])[offset:].view_as(weight)
            for name, weight in tagger.weights.items()
        }
        stack = stack_from(json.loads(tagger.config), moved)
        return precision.REDUCED["int8"].apply(stack, tagger.windower).read(windows)

    assert torch.equal(read(0), read(2))
