"""Encoders of each common architecture can be cut in two, saved and restored."""

import shutil

import pytest
import torch
from transformers import AutoConfig, AutoModel

from cilner import CilnerError
from cilner.model.span.model import SpanModel

SIZES = {"hidden_size": 32, "num_hidden_layers": 6, "num_attention_heads": 2, "vocab_size": 600}
IDS = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 0)
TEXTS = ["Anna took aspirin in Paris.", "Bo"]


def model_of(kind, tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / kind)
    AutoModel.from_config(AutoConfig.for_model(kind, **SIZES, **IDS)).save_pretrained(folder)
    return SpanModel.from_pretrained(str(folder))


@pytest.mark.parametrize(
    "kind", ["bert", "deberta-v2", "distilbert", "electra", "modernbert", "mpnet", "xlm-roberta"]
)
@torch.no_grad()
def test_the_two_halves_and_the_restored_encoder_give_what_the_whole_does(
    kind, tiny_encoder, tmp_path
):
    model = model_of(kind, tiny_encoder, tmp_path)
    windows = [window for text in TEXTS for window in model.cut(text)]
    whole = model.encoder(windows)
    assert torch.equal(model.encoder.upper(windows, model.encoder.lower(windows)), whole)
    restored = SpanModel.from_parts(model.to_parts(), "cpu")
    for own, expected, window in zip(restored.encoder.read(windows), whole, windows, strict=True):
        assert torch.allclose(own[: len(window.pieces)], expected[: len(window.pieces)], atol=1e-5)
    assert restored.to_parts() == model.to_parts()
    assert torch.allclose(restored.full_encoder()(windows), whole, atol=1e-5)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta"])
@torch.no_grad()
def test_the_span_family_reads_the_third_and_fifth_of_six_layers(kind, tiny_encoder, tmp_path):
    model = model_of(kind, tiny_encoder, tmp_path)
    (window,) = model.cut(TEXTS[0])
    whole = AutoModel.from_pretrained(tmp_path / kind)
    states = whole(torch.from_numpy(window.pieces)[None], output_hidden_states=True).hidden_states
    assert torch.allclose(model.encoder([window]), torch.cat([states[3], states[5]], -1), atol=1e-5)


def test_an_encoder_with_no_stack_of_layers_is_refused(tiny_encoder, tmp_path):
    with pytest.raises(CilnerError, match="BERT-like"):
        model_of("albert", tiny_encoder, tmp_path)
