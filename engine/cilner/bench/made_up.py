"""Made-up text, and a tiny untrained encoder, for benchmarks that measure no accuracy."""

import json
import random
import string
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from cilner.data import Document, Span

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
_WORDS = "the a of in to and report said city later team new was after with from that year".split()  # noqa: SIM905


def sentences(count: int, labels: Sequence[str], seed: int, words: int = 22) -> Iterator[Document]:
    """Each has so many plain words, and two marked names. A name's ending tells its type."""
    rng = random.Random(seed)
    for _ in range(count):
        text, spans = "", []
        for label in rng.choices(labels, k=2):
            text += " ".join(rng.choices(_WORDS, k=words // 2)) + " "
            name = "".join(rng.choices(_SYLLABLES, k=2)).title() + label.lower()
            spans.append(Span(len(text), len(text) + len(name), label))
            text += f"{name} "
        yield Document(f"{text.rstrip()}.", tuple(spans))


def write_jsonl(path: Path, documents: Iterable[Document]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for document in documents:
            spans = [span.to_json() for span in document.spans]
            file.write(json.dumps({"text": document.text, "spans": spans}) + "\n")
    return path


def write_tiny_encoder(folder: Path, labels: Sequence[str], **shape: int) -> Path:
    """`shape` overrides sizes in its BertConfig, for one that costs what a real encoder does."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    from cilner.model.hub import transformers_hushed

    letters = string.ascii_letters + string.digits + string.punctuation
    endings = [f"##{piece}" for piece in (*letters, *_SYLLABLES, *map(str.lower, labels))]
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces = dict.fromkeys([*special, *letters, *_WORDS, *map(str.title, _SYLLABLES), *endings])
    tiny = {
        "vocab_size": len(pieces),
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 32,
    }
    config = BertConfig(**tiny | shape)
    torch.manual_seed(0)
    with transformers_hushed(progress_bars=False):
        BertModel(config).save_pretrained(folder)
    ids = {piece: index for index, piece in enumerate(pieces)}
    BertTokenizer(vocab=ids, do_lower_case=False).save_pretrained(folder)
    return folder
