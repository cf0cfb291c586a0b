"""The `cilner` factory. spaCy imports this whenever anyone makes a pipeline, so it stays light."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.pipeline import Pipe

from cilner.export.scores import DEFAULT_SCORE_ATTR, register_score_attr

__all__ = ["make_cilner"]

SPACY_MAX_LENGTH = 1_000_000
MAX_LENGTH = 50_000_000

# So that scores can be read from a saved Doc in a process that never loads the model.
register_score_attr(DEFAULT_SCORE_ATTR)


@Language.factory(
    "cilner",
    assigns=[
        "doc.ents",
        "doc.spans",
        "token.ent_iob",
        "token.ent_type",
        f"span._.{DEFAULT_SCORE_ATTR}",
    ],
    retokenizes=True,
    default_config={
        "model": None,
        "version": None,
        "overwrite_ents": False,
        "split_tokens": True,
        "spans_key": None,
        "score_attr": DEFAULT_SCORE_ATTR,
        "device": None,
        "scorer": {"@scorers": "spacy.ner_scorer.v1"},
    },
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_cilner(
    nlp: Language,
    name: str,
    model: str | None,
    version: int | str | None,
    overwrite_ents: bool,
    spans_key: str | None,
    score_attr: str,
    device: str | None,
    scorer: Callable[..., Any] | None,
    split_tokens: bool = True,
) -> Pipe:
    """Opens nothing: `spacy.load` calls this with the saved config before it reads the weights."""
    from cilner.export.component import CilnerRecognizer

    # spaCy's limit guards the memory of its parser and `ner`. This pipe reads in windows.
    if not nlp.component_names and nlp.max_length == SPACY_MAX_LENGTH:
        nlp.max_length = MAX_LENGTH
    return CilnerRecognizer(
        name,
        model=model,
        version=version,
        overwrite_ents=overwrite_ents,
        spans_key=spans_key,
        score_attr=score_attr,
        device=device,
        scorer=scorer,
        split_tokens=split_tokens,
    )
