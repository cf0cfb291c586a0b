"""cilner encodes word by word. Each family of tokenizer must give what it gives the whole text."""

import shutil

import pytest
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from cilner.model.span.model import SpanModel

# No piece here spans two of cilner's words, and punctuation at a word's edge is set apart.
TEXTS = ["Anna met Al-Hazem ( in Zürich ) .", "他在北京 met Anna在北京", "3.5 in/met"]
LETTERS = sorted({*"".join(TEXTS)} - {" "})
WORDS = ["Anna", "met", "Al", "Hazem", "in", "他"]


def word_piece(kind):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *LETTERS]
    pieces = dict.fromkeys([*pieces, *(f"##{letter}" for letter in LETTERS)])
    return kind(vocab={piece: n for n, piece in enumerate(pieces)}, do_lower_case=False)


def unigram(kind, special=("<s>", "<pad>", "</s>", "<unk>", "<mask>")):
    pieces = dict.fromkeys([*special, "▁", *LETTERS, *WORDS, *(f"▁{word}" for word in WORDS)])
    return kind(vocab=[(piece, -1.0) for piece in pieces])


def byte_level(**options):
    merges = [("Ġ", "A"), ("Ġ", "H"), ("m", "e"), ("me", "t"), ("Ġ", "met")]
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces = [*special, *ByteLevel.alphabet(), *map("".join, merges)]
    vocabulary = {piece: n for n, piece in enumerate(pieces)}
    return transformers.RobertaTokenizer(vocab=vocabulary, merges=merges, **options)


FAMILIES = {
    "bert": lambda: word_piece(transformers.BertTokenizer),
    "roberta": byte_level,
    "roberta with a prefix space": lambda: byte_level(add_prefix_space=True),
    "xlm-roberta": lambda: unigram(transformers.XLMRobertaTokenizer),
    "camembert": lambda: unigram(transformers.CamembertTokenizer),
    "deberta-v2": lambda: unigram(
        transformers.DebertaV2Tokenizer, ("[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]")
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_new_model_and_its_saved_copy_read_the_tokenizers_own_pieces(
    family, tiny_encoder, tmp_path
):
    folder = shutil.copytree(tiny_encoder, tmp_path / "e", ignore=shutil.ignore_patterns("token*"))
    tokenizer = FAMILIES[family]()
    tokenizer.save_pretrained(folder)
    new = SpanModel.from_pretrained(str(folder))
    for model in (new, SpanModel.from_parts(new.to_parts(), "cpu")):
        for text in TEXTS:
            (window,) = model.cut(text)
            # The first word too is read as one that follows a space.
            expected = tokenizer(" " + text).tokens()
            if family.startswith("roberta"):
                expected.insert(1, ".")
            assert tokenizer.convert_ids_to_tokens(window.pieces.tolist()) == expected
            assert tokenizer.unk_token not in expected
