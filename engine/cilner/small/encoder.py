"""The student's encoder: the lower layers of a small pretrained one, frozen and in 8 bits."""

import json
from collections.abc import Sequence
from dataclasses import replace

import torch
from tokenizers import Tokenizer

from cilner.errors import ModelError
from cilner.fast.graph import Calibrated
from cilner.fast.network import write_network
from cilner.fast.runtime import NO_SHORTCUTS, Network
from cilner.messages import Flag, Message
from cilner.model.hub import load_pretrained
from cilner.model.runtime.stack import LAYOUTS, stack_of
from cilner.model.transformer import count_positions
from cilner.model.windows import Windower, encodable, without_prefix_space

ENGLISH_STUDENT = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_STUDENT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS = 4
TAP = 0
MOST_VOCABULARY = 64_000
TEXTS_TO_CALIBRATE = 64


def default_student(lang: str) -> str:
    return ENGLISH_STUDENT if lang == "en" else MULTILINGUAL_STUDENT


@torch.no_grad()
def make_encoder(name: str, texts: Sequence[str]) -> tuple[Network, Windower]:
    model, tokenizer = load_pretrained(name)
    stack = stack_of(model)
    if stack is None:
        known = f": it cannot be rebuilt. Name a plain {', '.join(LAYOUTS)} encoder."
        raise ModelError(Message(Flag("student", name), known))
    trimmed, kept = _trim_vocabulary(tokenizer.backend_tokenizer, texts)
    windower = Windower(without_prefix_space(trimmed), count_positions(model))
    stack = replace(stack, pieces=stack.pieces[kept], layers=stack.layers[:LAYERS], tap=TAP)
    spread = texts[:: len(texts) // TEXTS_TO_CALIBRATE + 1]
    sample = [window for text in spread for window in windower.cut(text, 1)]
    calibrated, _ = stack.adapt(sample, Calibrated.on)
    no_shortcuts = [None] * len(stack.layers)
    graph = write_network(calibrated, no_shortcuts, None, quantised=True, embeddings_in_bytes=True)
    return Network(graph, NO_SHORTCUTS), windower


def _trim_vocabulary(
    tokenizer: Tokenizer, texts: Sequence[str]
) -> tuple[Tokenizer, list[int] | slice]:
    """Most of a multilingual encoder is pieces of other languages. Also gives the ids kept.

    Those that the texts use come first, and then the commonest others in the texts' alphabet.
    """
    settings = json.loads(tokenizer.to_str())
    model = settings["model"]
    if model["type"] != "Unigram" or len(model["vocab"]) <= MOST_VOCABULARY:
        return tokenizer, slice(None)
    tokenizer.no_truncation()
    used = {piece for text in texts for piece in tokenizer.encode(encodable(text)).ids}
    pieces = model["vocab"]
    alphabet = {character for index in used for character in pieces[index][0]}
    # Special tokens lead the vocabulary, and so keep their ids. A mask at its end is not needed.
    special = [t for index, t in enumerate(settings["added_tokens"]) if t["id"] == index]

    def rank(index: int) -> tuple[bool, bool, bool, float]:
        piece, score = pieces[index]
        return index >= len(special), index not in used, not alphabet.issuperset(piece), -score

    kept = sorted(sorted(range(len(pieces)), key=rank)[:MOST_VOCABULARY])
    model["vocab"], settings["added_tokens"] = [pieces[index] for index in kept], special
    return Tokenizer.from_str(json.dumps(settings)), kept
