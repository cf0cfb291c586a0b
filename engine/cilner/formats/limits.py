"""Sizes past which input is refused. docs/formats.md states them."""

from cilner.errors import InputError

FILE_BYTES = 16 * 2**30
"""Any file, after decompression. Only a compressed one, if just its texts are wanted."""
LOADED_BYTES = 512 * 2**20
"""A file that cannot be streamed (DocBin, XLSX, DOCX, PDF), after decompression."""
PYTHON_BYTES = 32 * 2**20
"""A Python list of training data, whose syntax tree is a hundred times as large."""
RECORD_CHARACTERS = 50_000_000
"""A line, a JSON record or a text."""
SENTENCE_WORDS = 2_000_000
"""CoNLL lines without a blank one."""
NESTING = 100
"""Lists and objects within one another."""
LABEL_CHARACTERS = 200


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{name}: its content is over the limit of {limit // 2**20:,} MiB. "
            "Split it into smaller files."
        )


def too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a line, record or text is over the limit of "
        f"{RECORD_CHARACTERS:,} characters. Split it into shorter documents."
    )


def too_many_words(place: str) -> InputError:
    return InputError(
        f"{place}: the sentence is over the limit of {SENTENCE_WORDS:,} words. "
        "Put a blank line after each sentence."
    )


def too_deep(place: str) -> InputError:
    return InputError(
        f"{place}: lists and objects are nested over {NESTING} deep. Flatten the record."
    )
