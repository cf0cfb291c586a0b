"""The licence of a base model, as far as it can be told without the network."""

import re
from contextlib import suppress
from pathlib import Path

_WELL_KNOWN = {
    "distilbert/distilbert-base-cased": "apache-2.0",
    "distilbert/distilbert-base-multilingual-cased": "apache-2.0",
    "distilbert/distilbert-base-uncased": "apache-2.0",
    "distilbert/distilroberta-base": "apache-2.0",
    "dslim/bert-base-NER": "mit",
    "FacebookAI/roberta-base": "mit",
    "FacebookAI/xlm-roberta-base": "mit",
    "google-bert/bert-base-cased": "apache-2.0",
    "google-bert/bert-base-multilingual-cased": "apache-2.0",
    "google-bert/bert-base-uncased": "apache-2.0",
    "sentence-transformers/all-MiniLM-L6-v2": "apache-2.0",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "apache-2.0",
}
_LICENCE_LINE = re.compile(r"^license:[ \t]*[\"']?([\w.+-]+)", re.MULTILINE)


def find_licence(encoder: str) -> str | None:
    """What the model's own card says, if that is on this machine."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(OSError, ValueError):
        if Path(encoder).is_absolute():
            card: object = Path(encoder) / "README.md"
        else:
            card = try_to_load_from_cache(encoder, "README.md")
        if isinstance(card, str | Path) and (
            line := _LICENCE_LINE.search(Path(card).read_text("utf-8", "replace"))
        ):
            return line[1]
    return _WELL_KNOWN.get(encoder)
