"""The list of mentions in a large project, and what many rules add to prediction's time."""

import os
import random
import re
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from importlib.util import find_spec
from itertools import accumulate, pairwise
from pathlib import Path
from time import process_time
from typing import Any

from cilner.background import cilner_command
from cilner.bench.made_up import sentences
from cilner.bench.memory import peak_megabytes
from cilner.data import Document, Span
from cilner.documents.database import Database
from cilner.errors import CilnerError
from cilner.model.bundle import Bundle, LabelSpec, Manifest
from cilner.model.tagger import NO_FAMILY, Tagger, in_chunks
from cilner.progress import ignore_progress
from cilner.project import DATABASE, Project
from cilner.rules.matching import Rule
from cilner.versions.adoption import adopt_bundle

Row = dict[str, Any]

LABELS = ("PER", "DRUG")
NAMES = 50_000
REGIONS = ("north", "south", "east", "west", "centre", "islands", "abroad")
SENTENCES_TO_LEARN, SENTENCES_TO_PREDICT = 20, 1000
_NAME = re.compile(rf"\b[A-Z][a-z]*?({'|'.join(LABELS).lower()})\b")


class EndingTagger(Tagger):
    """Stands in for a model: it finds made-up names by their endings, with made-up scores."""

    def candidates(self, texts: Iterable[str], floor: float = 1.0) -> Iterator[list[Span]]:
        for text in texts:
            yield [
                Span(*name.span(), name[1].upper(), 0.4 + zlib.crc32(name[0].encode()) % 60 / 100)
                for name in _NAME.finditer(text)
            ]


def start_without_model(folder: Path, thresholds: Mapping[str, float]) -> Project:
    """A project whose accepted version has these types and no weights."""
    project = Project.create(folder)
    rows = tuple(LabelSpec(0, label, threshold) for label, threshold in thresholds.items())
    manifest = Manifest(NO_FAMILY, 1, project.encoder, project.lang, rows)
    with closing(Database.open(project.path / DATABASE)) as database:
        adopt_bundle(database, Bundle.of(manifest, {"empty": b""}))
    return project


def make_predicted_project(folder: Path, documents: int) -> Row:
    """Each document has an id, three columns of meta and two names. Returns what listing took."""
    with start_without_model(folder, dict.fromkeys(LABELS, 0.4)) as project:
        project.import_documents("comments", _comments(documents))
        project.predictions.run(tagger=EndingTagger(project.bundle().manifest, None))
        started = process_time()
        project.mentions.listing.refresh(ignore_progress)
        seconds, counts = process_time() - started, project.mentions.count()
    return _row("listing every document anew", sum(counts.values()), seconds)


def run(documents: int, rules: int, encoder: str | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="cilner-bench-") as name:
        folder = Path(name)
        if documents:
            listing = make_predicted_project(folder / "predicted", documents)
            yield listing
            for kind in ("csv", "xlsx", "jsonl", *(["parquet"] if find_spec("pyarrow") else [])):
                seconds, peak = _export(folder / "predicted", folder / f"mentions.{kind}")
                yield _row(f"cilner mentions: {kind}", listing["size"], seconds, peak_mb=peak)
        if rules:
            yield from _time_rules(folder / "ruled", rules, encoder)


def _names(count: int) -> list[str]:
    made = (d.text[s.start : s.end] for d in sentences(count, LABELS, 1, words=0) for s in d.spans)
    # Two syllables give too few names, so each takes the start of the one before it.
    return list(dict.fromkeys(a[:2] + b.lower() for a, b in pairwise(made)))[:count]


def _comments(count: int) -> Iterator[Document]:
    """The names follow Zipf's law, so the commonest has about a twelfth of all mentions."""
    rng, names = random.Random(0), _names(NAMES)
    weights = list(accumulate(1 / rank for rank in range(1, len(names) + 1)))
    for number, sentence in enumerate(sentences(count, LABELS, seed=2)):
        text = _NAME.sub(lambda _: rng.choices(names, cum_weights=weights)[0], sentence.text)
        meta = {"region": rng.choice(REGIONS), "year": rng.randint(2015, 2024), "user": number // 3}
        yield Document(text, id=f"c{number}", meta=meta)


def _export(project: Path, output: Path) -> tuple[float | None, int | None]:
    """The processor time and the peak memory of the command, which Windows does not tell."""
    command = [*cilner_command(), "mentions", str(project), "--output", str(output)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
        usage = os.wait4(child.pid, 0)[2] if hasattr(os, "wait4") else None
    if not output.exists():
        raise CilnerError(f"`cilner mentions` wrote no {output.suffix} file. Try it to see why.")
    return (usage.ru_utime + usage.ru_stime, peak_megabytes(usage)) if usage else (None, None)


def _time_rules(folder: Path, count: int, encoder: str | None) -> Iterator[Row]:
    """Each chunk is predicted with and without rules in turn, so that both meet the same load."""
    texts = [document.text for document in _comments(SENTENCES_TO_PREDICT)]
    with Project.create(folder, encoder=encoder) as project:
        project.import_documents("marked", sentences(SENTENCES_TO_LEARN, LABELS, seed=3))
        project.update(device="cpu", accept=True)
        project.rules.add(*_rules(count))
        bare = project.tagger(device="cpu", rules=False)
        list(bare.predict(texts[:20]))
        started = process_time()
        ruled = project.tagger(device="cpu")
        loading, seconds = process_time() - started, {bare: 0.0, ruled: 0.0}
        for number, chunk in enumerate(in_chunks(texts)):
            for tagger in (bare, ruled)[:: -1 if number % 2 else 1]:
                started = process_time()
                list(tagger.predict(chunk))
                seconds[tagger] += process_time() - started
        started, rule_set = process_time(), project.rules.compile()
        matches = sum(len(rule_set.apply(text, [])) for text in texts)
        matching = process_time() - started
    without = seconds[bare]
    yield _row("predicting without rules", len(texts), without)
    yield _row("predicting with rules", len(texts), seconds[ruled], share=seconds[ruled] / without)
    yield _row("of that, matching", matches, matching, share=matching / without)
    yield _row("loading the rules, once", len(rule_set), loading, share=loading / without)


def _rules(count: int) -> Iterator[Rule]:
    """A rule for nearly every name in the text. Every fourth has a second word."""
    for number, name in enumerate(_names(count)):
        phrase = f"{name} report" if number % 4 == 3 else name
        yield Rule("never" if number % 5 == 4 else "always", LABELS[number % 2], phrase)


def _row(case: str, size: int, seconds: float | None, **more: float | None) -> Row:
    figures = {"cpu_seconds": seconds, **more}
    return {"case": case, "size": size} | {k: v and round(v, 3) for k, v in figures.items()}
