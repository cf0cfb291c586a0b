"""How a word is written, which an encoder that reads only lower case cannot see."""

from enum import IntEnum


class Shape(IntEnum):
    """Saved models depend on these numbers."""

    NO_WORD = 0
    LOWER = 1
    TITLE = 2
    UPPER = 3
    INITIAL = 4
    MIXED = 5
    DIGITS = 6
    CASELESS = 7
    SYMBOL = 8


# Each shape has a second number, for a word that is joined to the one before, as in "Al-Hazem".
SHAPES = 2 * len(Shape)


def number_shape(word: str, *, joined: bool) -> int:
    return _shape_of(word) + joined * len(Shape)


def _shape_of(word: str) -> Shape:
    if word.islower():
        return Shape.LOWER
    if word.isupper():
        return Shape.UPPER if sum(map(str.isupper, word)) > 1 else Shape.INITIAL
    if word.istitle():
        return Shape.TITLE
    if word != word.lower():
        return Shape.MIXED
    if word[:1].isdigit():
        return Shape.DIGITS
    return Shape.CASELESS if word[:1].isalpha() else Shape.SYMBOL
