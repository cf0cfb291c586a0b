"""How much is learnt and kept: over many steps, and over two beside the upper bound."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cilner import formats
from cilner.bench.running import Journal, report, run, timed_update
from cilner.data import Document, whole_text
from cilner.drift.scoring import Counts
from cilner.errors import InputError


def many_steps(
    corpus: Path, work: Path, encoder: str | None, memory: str, seed: int
) -> Iterator[dict[str, Any]]:
    """A row for each step of a folder like the analyst benchmark's. The last row has the scores."""
    steps = _read_steps(corpus / "steps.json")
    settings = {"corpus": str(corpus.resolve()), "encoder": encoder, "memory": memory, "seed": seed}
    journal, project = Journal(work, settings), work / "project"
    journal.once("init", partial(_init, project, encoder))
    for number, labels in enumerate(steps):
        run("import", project, corpus / f"step{number:02}.conll", "--checked-for", ",".join(labels))
        update = partial(timed_update, project, "--memory", memory, "--seed", seed)
        row = {"step": number, **journal.once(f"step {number}", update)}
        run("accept", project, row["version"])
        if number == len(steps) - 1:
            scores = journal.once(
                "scores", partial(report, "evaluate", project, corpus / "test.conll")
            )
            row |= {
                "micro_f1": _f1(scores, scores["types"]),
                "first_step_f1": _f1(scores, steps[0]),
            }
            row["macro_f1"] = round(100 * scores["macro_f1"], 1)
        yield row


def two_steps(
    domain: Path, work: Path, encoder: str | None, names: Sequence[str] | None, seed: int
) -> Iterator[dict[str, Any]]:
    """Learns half the types from half of dev.conll, and then the rest from the other half."""
    documents = list(formats.read(domain / "dev.conll"))
    names = list(names or _commonest_types(documents))
    old, new, half = names[: len(names) // 2], names[len(names) // 2 :], len(documents) // 2
    settings = {"domain": str(domain.resolve()), "encoder": encoder, "types": names, "seed": seed}
    journal = Journal(work, settings)

    def teach(project: Path, name: str, part: Iterable[Document], labels: Sequence[str]) -> None:
        journal.once(f"init {project.name}", partial(_init, project, encoder))
        formats.write((_marked_only_for(labels, d) for d in part), work / f"{name}.jsonl")
        run("import", project, work / f"{name}.jsonl")

    def measure(name: str, project: Path, *flags: str) -> dict[str, Any]:
        update = journal.once(name, partial(timed_update, project, "--seed", seed, *flags))
        evaluate = partial(
            report, "evaluate", project, domain / "test.conll", "--version", update["version"]
        )
        scores = journal.once(f"scores {name}", evaluate)
        return {"run": name, "old_f1": _f1(scores, old), "new_f1": _f1(scores, new), **update}

    teach(work / "steps", "first", documents[:half], old)
    first = measure("first step", work / "steps")
    run("accept", work / "steps", first["version"])
    yield first
    teach(work / "steps", "second", documents[half:], new)
    for memory in ("all", "none"):
        yield measure(f"second step, memory {memory}", work / "steps", "--memory", memory)
    teach(work / "joint", "joint", documents, names)
    yield measure("all types at once", work / "joint")


def _init(project: Path, encoder: str | None) -> str:
    return run("init", project, *(["--encoder", encoder] if encoder else []))


def _read_steps(path: Path) -> list[list[str]]:
    try:
        return [[str(label) for label in step] for step in json.loads(path.read_bytes())]
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path}: it must be a JSON list with a list of types for each step."
        ) from error


def _commonest_types(documents: Iterable[Document]) -> list[str]:
    """Six types, dealt in turn to the two steps. The catch-all "misc" is no type to add."""
    counts = Counter(span.label for d in documents for span in d.spans if span.label != "misc")
    ranked = [label for label, _ in counts.most_common(6)]
    return ranked[::2] + ranked[1::2]


def _marked_only_for(labels: Collection[str], document: Document) -> Document:
    spans = tuple(span for span in document.spans if span.label in labels)
    return Document(document.text, spans, whole_text(document.text, labels))


def _f1(scores: Any, labels: Iterable[str]) -> float | None:
    """Micro-F1 over those of the types that were measured."""
    rows = [scores["types"][label] for label in labels if label in scores["types"]]
    total = sum((Counts(row["right"], row["spurious"], row["missed"]) for row in rows), Counts())
    return round(100 * total.f1, 1) if rows else None
