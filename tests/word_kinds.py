"""Three kinds of made-up word, and an encoder that knows them apart."""

import random

import numpy as np

from cilner.text.words import split_words

KINDS = {
    "drug": [f"{stem}pirin" for stem in "abcdefghijklmnopqrstuvwxyz"],
    "city": [f"{stem}ville" for stem in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"],
    "firm": [f"{stem}corp" for stem in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"],
}
DRUGS, CITIES, FIRMS = KINDS.values()
FILLER = ["we", "saw", "it", "near", "some", "old", "and", "then", "left", "with", "more", "today"]


class Encoder:
    """Puts words of one kind near each other, as a pretrained encoder does."""

    def __init__(self):
        self.read = []

    def __call__(self, texts):
        self.read += texts
        return [np.array([self.vector(t[a:b]) for a, b in split_words(t)], "f") for t in texts]

    def vector(self, word):
        kind = next((kind for kind, words in KINDS.items() if word in words), word)
        own, shared = (
            np.random.default_rng(list(w.encode())).normal(size=64) for w in (word, kind)
        )
        return shared + 0.3 * own

    def is_rare(self, word):
        return word in DRUGS


def sentence(word, seed=0):
    return "{} {} {word} {} {}".format(*random.Random(f"{word}{seed}").sample(FILLER, 4), word=word)
