"""Conversions between a verbatim text and other views of it. None of them needs torch."""

from cilner.text.passages import split_passages as split_passages
from cilner.text.plural import plural as plural
from cilner.text.utf16 import Utf16Offsets as Utf16Offsets
from cilner.text.words import (
    Word as Word,
    split_tokens as split_tokens,
    split_words as split_words,
    words_touched as words_touched,
)
