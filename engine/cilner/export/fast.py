"""Gives the fast export its text."""

from cilner.documents.collection import Documents
from cilner.documents.sampling import passages_in, up_to
from cilner.errors import ProjectError
from cilner.fast.report import FastReport
from cilner.messages import Message, Remedy
from cilner.model.bundle import Bundle
from cilner.progress import OnProgress

# About 700 sentences, whose entities fix the agreement to half a point, and 4,000 to learn from.
CHARACTERS_TO_CHECK, CHARACTERS_TO_LEARN = 100_000, 600_000
MOST_DOCUMENTS = 50_000


def make_fast(
    bundle: Bundle, documents: Documents, agreement: float, on_progress: OnProgress
) -> tuple[Bundle, FastReport]:
    """Marks play no part. Every third passage is kept back, until there are enough to check on."""
    ids = documents.find(by_hash=True, limit=MOST_DOCUMENTS)
    passages = up_to(
        CHARACTERS_TO_CHECK + CHARACTERS_TO_LEARN,
        passages_in(documents, ids, lambda document: bool(document.text.strip())),
    )
    to_check = dict.fromkeys(p.content.text for p in up_to(CHARACTERS_TO_CHECK, passages[::3]))
    to_learn = [p.content.text for p in passages if p.content.text not in to_check]
    if not to_learn:
        raise ProjectError(
            Message(
                "A fast export learns from the project's text and is checked on it, and this "
                "project has too little. ",
                Remedy("Add more text", "import"),
                ", marked or not, like that which the model will read. 3,000 sentences are plenty.",
            )
        )
    from cilner.fast.build import build_fast

    return build_fast(bundle, to_learn, list(to_check), agreement, on_progress)
