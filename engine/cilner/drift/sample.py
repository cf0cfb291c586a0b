"""The passages that drift is measured on, with what a version found in them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from cilner.data import Check, Document, Span
from cilner.documents.collection import Documents
from cilner.documents.sampling import Passage, passages_in, take_turns, up_to, with_mark_of

# About 400 sentences, and 150 where too little is held out to reach that.
MOST_CHARACTERS = 60_000
LEAST_CHARACTERS = 22_000
PASSAGES_FOR_A_TYPE_NOT_HELD_OUT = 10
# Spans are kept down to this score, so that other thresholds can be tried without the model.
SCORE_FLOOR = 0.02


@dataclass(frozen=True, slots=True)
class Observation:
    """What the parent and the candidate made of one passage."""

    passage: Passage
    before: Sequence[Span]
    after: Sequence[Span]
    candidates: Sequence[Span]
    """The candidate's spans down to `SCORE_FLOOR`, not decoded."""


def draw_sample(documents: Documents, labels: Iterable[str]) -> list[Passage]:
    """Held-out passages for every type first, then others. The order of hashes fixes the choice."""

    def stream(
        held_out: bool | None, label: str | None = None, **filters: Any
    ) -> Iterator[Passage]:
        ids = documents.find(held_out=held_out, marked=label, by_hash=True, limit=2000, **filters)
        wanted = with_mark_of(label) if label else lambda document: bool(document.text.strip())
        return passages_in(documents, ids, wanted)

    labels = list(labels)
    # An audit's passages are no random sample, so they are scored only with their chances.
    streams = [stream(True, label, audited=False) for label in labels]
    streams.append(stream(True, taught_after=0, audited=False))
    held_out = up_to(MOST_CHARACTERS, take_turns(streams))
    scored = {span.label for passage in held_out for span in passage.content.undisputed}
    unscored = [
        islice(stream(False, label), PASSAGES_FOR_A_TYPE_NOT_HELD_OUT)
        for label in labels
        if label not in scored
    ]
    sample = [*held_out, *up_to(LEAST_CHARACTERS, take_turns(unscored))]
    size = sum(len(passage.content.text) for passage in sample)
    rest = chain(sample, stream(True, audited=False), stream(False))
    return up_to(max(size, LEAST_CHARACTERS), take_turns([rest]))


def observations_to_json(observations: Iterable[Observation], type_ids: Mapping[str, int]) -> Any:
    """Types are saved by id, so that the file stays true when one is renamed."""

    def spans(items: Iterable[Span]) -> list[Any]:
        return [[s.start, s.end, type_ids[s.label], s.score] for s in items]

    return [
        {
            "document": o.passage.document_id,
            "start": o.passage.start,
            "held_out": o.passage.held_out,
            "text": content.text,
            "checks": [
                [c.start, c.end, sorted(map(type_ids.__getitem__, c.labels))]
                for c in content.checks or ()
            ],
            **{name: spans(getattr(content, name)) for name in ("spans", "rejected", "unsure")},
            **{name: spans(getattr(o, name)) for name in ("before", "after", "candidates")},
        }
        for o in observations
        for content in [o.passage.content]
    ]


def observations_from_json(records: Any, names: Mapping[int, str]) -> list[Observation]:
    """Spans of a type that is not in `names` are left out."""

    def spans(lines: Any) -> tuple[Span, ...]:
        return tuple(Span(s, e, names[i], score) for s, e, i, score in lines if i in names)

    def restore(record: Any) -> Observation:
        checks = tuple(
            Check(start, end, frozenset(names[i] for i in ids if i in names))
            for start, end, ids in record["checks"]
        )
        content = Document(
            record["text"],
            spans(record["spans"]),
            checks,
            spans(record["rejected"]),
            spans(record["unsure"]),
        )
        passage = Passage(record["document"], record["start"], record["held_out"], content)
        return Observation(passage, *(spans(record[n]) for n in ("before", "after", "candidates")))

    return [restore(record) for record in records]
