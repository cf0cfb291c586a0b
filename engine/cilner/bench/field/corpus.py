"""A fully labelled corpus, cut into what a simulated analyst starts with and is scored on."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cilner.data import Document, whole_text
from cilner.documents.holdout import text_key
from cilner.errors import InputError

SHARE_FOR_SCORING = 0.35
OLD_SENTENCES = 500
MOST_TYPES = 4
TERMS_A_TYPE = 3
RARE = (0.01, 0.03)


@dataclass(frozen=True, slots=True)
class Split:
    """Every document has all its gold marks. The project is shown only some."""

    old_types: tuple[str, ...]
    new_types: tuple[str, ...]
    old: Sequence[Document]
    unmarked: Sequence[Document]
    scored: Sequence[Document]

    def terms(self, label: str) -> list[str]:
        """Example terms, from text that is not scored."""
        documents = (*self.old, *self.unmarked)
        found = (d.text[s.start : s.end] for d in documents for s in d.spans if s.label == label)
        return list(dict.fromkeys(found))[:TERMS_A_TYPE]


def sample(gold: Iterable[Document], most: int | None) -> list[Document]:
    """Distinct documents, chosen by their hash so that all seeds share them."""
    distinct = {text_key(document.text): document for document in gold}
    return [distinct[key] for key in sorted(distinct)[:most]]


def split(documents: Sequence[Document], seed: int, new_types: Sequence[str] = ()) -> Split:
    rng = random.Random(seed)
    shuffled = rng.sample(documents, len(documents))
    scored = round(len(shuffled) * SHARE_FOR_SCORING)
    old = scored + min(OLD_SENTENCES, (len(shuffled) - scored) // 2)
    counts = Counter(label for d in documents for label in sorted({s.label for s in d.spans}))
    shares = {label: count / len(documents) for label, count in counts.most_common()}
    new_types = tuple(dict.fromkeys(new_types)) or _rare_types(shares, rng)
    old_types = tuple(label for label in shares if label not in new_types)[:MOST_TYPES]
    if not old_types or not new_types or not shares.keys() >= set(new_types):
        raise InputError(
            f"The corpus has these types: {', '.join(shares) or 'none'}. The benchmark needs at "
            "least two. Name the new ones with --types, and leave one or more to be old."
        )
    return Split(old_types, new_types, shuffled[scored:old], shuffled[old:], shuffled[:scored])


def marked_for(document: Document, labels: Sequence[str]) -> Document:
    spans = tuple(span for span in document.undisputed if span.label in labels)
    return Document(document.text, spans, whole_text(document.text, labels))


def _rare_types(shares: dict[str, float], rng: random.Random) -> tuple[str, ...]:
    """Four of those in 1 to 3% of the documents, or else the rarest above 1%."""
    count = min(MOST_TYPES, len(shares) * 2 // 3)
    rare = [label for label, share in shares.items() if RARE[0] <= share <= RARE[1]]
    if len(rare) >= count:
        return tuple(rng.sample(rare, count))
    return tuple(label for label in reversed(shares) if shares[label] >= RARE[0])[:count]
