"""What exporting and adopting share: a blank spaCy pipeline, and the name of cilner's pipe."""

import re

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.util import compile_infix_regex, get_lang_class

PIPE_NAME = "cilner"
"""The pipe's name in an export, and so the name of its folder there."""

ANY_LANGUAGE = "xx"
LONGEST_URL = 8000
_RULES = "spacy.Tokenizer.v1"
# The other tokenizers, those of Japanese, Korean, Thai and Vietnamese, need further packages.
_SELF_CONTAINED = (_RULES, "spacy.zh.ChineseTokenizer")
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han, with their punctuation.
_UNSPACED_CHARACTER = (
    r"[\u0e00-\u109f\u1780-\u17ff\u2e80-\u2fdf\u3001-\u30ff\u31f0-\u31ff\u3400-\u9fff"
    r"\uf900-\ufaff\uff01-\uff0f\uff1a-\uff1f\uff61-\uff9f\U00020000-\U000323af]"
)


def blank_pipeline(lang: str) -> Language:
    """spaCy's own tokenizer for the language, if it has one that loads on any machine.

    Otherwise spaCy's general rules, under which each character of an unspaced script is a token.
    """
    nlp = _self_contained(lang)
    if isinstance(nlp.tokenizer, Tokenizer) and nlp.tokenizer.url_match:
        # spaCy's pattern takes quadratic time on a long stretch that has colons and no spaces.
        pattern = nlp.tokenizer.url_match.__self__.pattern.removeprefix("(?u)")
        nlp.tokenizer.url_match = re.compile(rf"(?!.{{{LONGEST_URL + 1}}}){pattern}").match
    return nlp


def _self_contained(lang: str) -> Language:
    try:
        if (
            get_lang_class(lang).default_config["nlp"]["tokenizer"]["@tokenizers"]
            in _SELF_CONTAINED
        ):
            return spacy.blank(lang)
    except (ImportError, AttributeError):
        lang = ANY_LANGUAGE
    config = get_lang_class(lang).default_config.copy()
    config["nlp"]["tokenizer"] = {"@tokenizers": _RULES}
    nlp = spacy.blank(lang, config=config)
    assert isinstance(nlp.tokenizer, Tokenizer)
    infixes = [*(nlp.Defaults.infixes or ()), _UNSPACED_CHARACTER]
    nlp.tokenizer.infix_finditer = compile_infix_regex(infixes).finditer
    return nlp
