"""What an update's stages cost, and what more types cost in prediction."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

from cilner.data import Document, whole_text
from cilner.drift.scoring import evaluate
from cilner.errors import InputError
from cilner.progress import OnProgress, Progress
from cilner.project import Project

Row = dict[str, Any]

FEW_TYPES = 6
MORE_MARKS = 20
ROUNDS = 3


def time_updates(
    marked: Sequence[Document], count: int, encoder: str | None, work: Path, on_progress: OnProgress
) -> tuple[list[Row], list[Row]]:
    """Learns the file's commonest types from `count` sentences, and scores on as many others."""
    types = Counter(span.label for document in marked for span in document.spans)
    few = [label for label, _ in types.most_common(FEW_TYPES)]
    stream = (own for document in marked if (own := _only(few, document)).spans)
    scored, first, more = [*islice(stream, count)], [*islice(stream, count)], _with_marks(stream)
    if not more:
        raise InputError(
            f"Timing updates takes over {2 * count} marked sentences, and the file has fewer. "
            "Lower --sentences, or choose --only prediction."
        )
    with (
        Project.create(work / "few", encoder=encoder) as project,
        Project.create(work / "many", encoder=encoder) as other,
    ):
        # Loading the libraries is no part of an update.
        import cilner.train.default  # noqa: F401

        updates = []
        for name, documents in (("first", first), (f"after {MORE_MARKS} more marks", more)):
            project.import_documents(name, documents)
            stages = _time_stages(project, on_progress)
            pairs = zip(scored, project.predict([each.text for each in scored]), strict=True)
            f1 = round(100 * evaluate(0, pairs, few, {}).micro.f1, 1)
            updates.append({"update": name, "f1": f1, **stages})

        examples = (islice(_showing(label, marked), 2) for label in types)
        other.import_documents("all", [_only(types, each) for own in examples for each in own])
        other.update(accept=True, on_progress=on_progress)
        return updates, _time_prediction([project, other], [each.text for each in scored])


def _time_stages(project: Project, on_progress: OnProgress) -> dict[str, float]:
    seconds: defaultdict[str, float] = defaultdict(float)
    stage, since = "Planning", perf_counter()

    def note(progress: Progress) -> None:
        nonlocal stage, since
        seconds[stage] += perf_counter() - since
        stage, since = progress.stage, perf_counter()
        on_progress(progress)

    project.update(accept=True, on_progress=note)
    seconds[stage] += perf_counter() - since
    return {
        name: round(own, 1) for name, own in {"total": sum(seconds.values()), **seconds}.items()
    }


def _time_prediction(projects: Sequence[Project], texts: Sequence[str]) -> list[Row]:
    taggers = [project.tagger() for project in projects]
    best = [float("inf")] * len(taggers)
    for _ in range(ROUNDS):
        for index, tagger in enumerate(taggers):
            started = perf_counter()
            list(tagger.predict(texts))
            best[index] = min(best[index], perf_counter() - started)
    words = sum(len(text.split()) for text in texts)
    return [
        {
            "types": len(tagger.labels),
            "words_a_second": round(words / seconds),
            "time_ratio": round(seconds / best[0], 2),
        }
        for tagger, seconds in zip(taggers, best, strict=True)
    ]


def _only(labels: Collection[str], document: Document) -> Document:
    spans = tuple(span for span in document.spans if span.label in labels)
    return replace(document, spans=spans, checks=whole_text(document.text, labels))


def _showing(label: str, documents: Iterable[Document]) -> Iterator[Document]:
    return (each for each in documents if any(span.label == label for span in each.spans))


def _with_marks(documents: Iterator[Document]) -> list[Document]:
    taken: list[Document] = []
    while sum(len(each.spans) for each in taken) < MORE_MARKS and (one := next(documents, None)):
        taken.append(one)
    return taken
