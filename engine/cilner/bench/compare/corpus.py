"""Finding a corpus's files, and cutting sequences from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from cilner import formats
from cilner.bench.compare.orders import OWN, Tasks
from cilner.bench.compare.protocols import (
    PROTOCOLS,
    TEST_PROTOCOLS,
    at_most,
    cut,
    marked_only_for,
    mentioning,
    without,
)
from cilner.bench.compare.sequence import Setting, TaskSequence, Texts
from cilner.data import Document
from cilner.errors import InputError


@dataclass(frozen=True)
class Corpus:
    """A folder, and how to cut it. Each other field is a flag of the same name."""

    folder: Path
    train: Path | None = None
    test: Path | None = None
    hold_back: int | None = None
    protocol: str = "filter"
    test_protocol: str = "all"
    steps: int | None = None
    sentences: int | None = None
    scored: int | None = None
    nested: bool = False
    lang: str = "en"

    def __post_init__(self) -> None:
        if not self.folder.is_dir():
            raise InputError(
                f"{self.folder} is no folder. Name the corpus's folder, and any file in it that "
                "has another name with --train or --test."
            )
        if self.test and self.hold_back:
            raise InputError("Give --test or --hold-back, but not both.")
        for flag, value, choices in (
            ("protocol", self.protocol, PROTOCOLS),
            ("test-protocol", self.test_protocol, TEST_PROTOCOLS),
        ):
            if value not in choices:
                raise InputError(f"--{flag} {value}: use {' or '.join(choices)}.")

    def sequence(self, order: str, tasks: Tasks) -> tuple[TaskSequence, Texts]:
        """The folder's ready-cut steps if it has them for this order, else cut by the protocol."""
        if order == OWN and not self.train and find_file(self.folder, "step00"):
            return self._ready_cut(tasks[: self.steps])
        documents = self.learnable
        marked = {span.label for document in self._training for span in document.undisputed}
        if absent := [
            label for task in tasks[: self.steps] for label in task if label not in marked
        ]:
            raise InputError(
                f"{self._train_path} has no mark of {absent[0]}, which the order '{order}' names. "
                "Check the spelling, or name another file with --train."
            )
        steps = cut(documents, tasks, self.protocol)
        return self.sequence_of(order, tasks[: self.steps], steps[: self.steps])

    def sequence_of(
        self, order: str, tasks: Tasks, steps: Sequence[Sequence[Document]], whole: bool = True
    ) -> tuple[TaskSequence, Texts]:
        """From steps that are cut already. `whole` says that they are marked for all types."""
        steps = [
            at_most(self.sentences, step, str(sorted(task)))
            for task, step in zip(tasks, steps, strict=True)
        ]
        for number, (task, step) in enumerate(zip(tasks, steps, strict=True)):
            if not mentioning(task, step):
                raise InputError(
                    f"Step {number} of the order '{order}' has no mark of {', '.join(task)}. "
                    "Give it more sentences, or leave it out."
                )
        texts = Texts(steps, at_most(self.scored, self._test_documents, "scored"))
        if not mentioning({label for task in tasks for label in task}, texts.test):
            raise InputError(
                f"The text to score on has no mark of the types in the order '{order}'. "
                "Name another file with --test, or score on more of it."
            )
        sizes = {len(step) for step in steps}
        setting = Setting(
            self.folder.resolve().name,
            self.protocol,
            len(tasks),
            sizes.pop() if len(sizes) == 1 else self.sentences,
            f"{self._train_path.name}, held back" if self.hold_back else self._test_path.name,
            len(texts.test),
            self.test_protocol,
            self.nested,
            self.lang,
        )
        return TaskSequence(setting, order, tasks, whole, texts.digest()), texts

    @cached_property
    def learnable(self) -> list[Document]:
        """The training text, less what is held back."""
        return self._unless_held(self._training)

    def _ready_cut(self, tasks: Tasks) -> tuple[TaskSequence, Texts]:
        """Each step's own marks are in its file, and the others' are in the joint file."""
        joint = find_file(self.folder, "joint")
        known = {d.text: d.undisputed for d in formats.read(joint)} if joint else {}

        def completed(task: Sequence[str], document: Document) -> Document:
            own = marked_only_for(task, document)
            others = (span for span in known.get(own.text, ()) if span.label not in task)
            return replace(own, spans=tuple(sorted([*own.spans, *others])))

        steps = []
        for number, task in enumerate(tasks):
            path = self._require(f"step{number:02}", advice="Add it, or shorten steps.json")
            steps.append(self._unless_held([completed(task, d) for d in formats.read(path)]))
        whole = all(document.text in known for step in steps for document in step)
        return self.sequence_of(OWN, tasks, steps, whole)

    def _unless_held(self, documents: list[Document]) -> list[Document]:
        return without(self._test_documents, documents) if self.hold_back else documents

    @cached_property
    def _training(self) -> list[Document]:
        return list(formats.read(self._train_path))

    @cached_property
    def _test_documents(self) -> list[Document]:
        if self.hold_back:
            return at_most(self.hold_back, self._training, "held back")
        return list(formats.read(self._test_path))

    @property
    def _train_path(self) -> Path:
        return self.train or self._require("train", "pool", advice="Name one with --train")

    @property
    def _test_path(self) -> Path:
        return self.test or self._require("test", advice="Give --test FILE or --hold-back N")

    def _require(self, *stems: str, advice: str) -> Path:
        if path := find_file(self.folder, *stems):
            return path
        raise InputError(f"{self.folder} has no file such as {stems[0]}.conll. {advice}.")


def find_file(folder: Path, *stems: str) -> Path | None:
    """The first with one of these names, whatever its suffixes."""
    return next((path for stem in stems for path in sorted(folder.glob(f"{stem}.*"))), None)
