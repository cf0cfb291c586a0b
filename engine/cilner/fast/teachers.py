"""The models of a version, as sources of a fast one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cilner.adopt.hugging_face import TokenClassifier, tap_of
from cilner.errors import ModelError
from cilner.fast.runtime import Network, rows_by_window
from cilner.fast.taggers import HEADS, FastClassifier, FastModel, FastScorer
from cilner.messages import Message, Remedy
from cilner.model.bundle import Manifest
from cilner.model.family import Family
from cilner.model.runtime.stack import LAYOUTS, Affine, Stack
from cilner.model.windows import Window

# A word's doubt is 0.12 P(entity) + 2 P(the likeliest answer is wrong), capped at 1.
DOUBT_OF_AN_ENTITY = 0.12
DOUBT_A_MISS = 2.0
_USUAL = Remedy("Export", "export", {"fast": False})


class Teacher(ABC):
    title: str
    is_tagger = False
    tap: int | None = None
    """A layer whose input the model needs too. It follows the last states in what is judged."""

    def __init__(self, stack: Stack[Affine] | None, name: str, labels: Collection[str]) -> None:
        if stack is None:
            known = f"It knows the plain forms of {', '.join(LAYOUTS)}. "
            raise ModelError(Message(f"A fast export cannot rebuild {name}. {known}", _USUAL, "."))
        self.stack = stack
        self.labels = labels

    @property
    @abstractmethod
    def last_layer(self) -> Affine | None:
        """What the network applies to the encoder's states."""

    @abstractmethod
    def cut(self, text: str) -> list[Window]: ...

    @abstractmethod
    def judge(self, states: Tensor, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        """For each piece that leads a word: its doubt, and its tags' probabilities if any."""

    @abstractmethod
    def imitate(self, network: Network) -> FastModel: ...


class AdoptedTeacher(Teacher):
    title = "The adopted model"
    is_tagger = True

    def __init__(self, source: TokenClassifier, manifest: Manifest) -> None:
        assert manifest.adoption
        labels = {row.name for row in manifest.rows if row.adopted}
        super().__init__(source.to_stack(), manifest.adoption.name, labels)
        self._source = source
        self.tap = tap_of(len(self.stack.layers)) if source.corrections else None

    @property
    def last_layer(self) -> Affine:
        return self._source.classifier

    def cut(self, text: str) -> list[Window]:
        return self._source.cut(text)

    def judge(self, states: Tensor, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        """The tags are without corrections, as the fast model applies those to what it finds."""
        logits = self.last_layer(states[:, : self.stack.width])
        tags, corrected = logits.softmax(dim=1), logits.numpy().copy()
        if self._source.corrections:
            tapped = rows_by_window(states[:, self.stack.width :].numpy(), windows)
            for window, own, below in zip(
                windows, rows_by_window(corrected, windows), tapped, strict=True
            ):
                leads = window.bounds[window.owned]
                own[leads] = self._source.to_reading(window, own[leads], below).logits
        both = torch.stack([tags, torch.from_numpy(corrected).softmax(dim=1)])
        doubts = _doubt(1 - both[..., self._source.tags.index("O")], 1 - both.amax(dim=2))
        return doubts.amax(dim=0), tags

    def imitate(self, network: Network) -> FastModel:
        fast = FastClassifier(network, self._source.windower, {"tags": self._source.tags})
        return fast.with_corrections(self._source.corrections)


class TrainedTeacher(Teacher):
    title = "The trained model"

    def __init__(self, source: Family, manifest: Manifest) -> None:
        labels = {row.name for row in manifest.rows if not row.adopted}
        super().__init__(source.to_stack(), manifest.encoder, labels)
        self._source, self._family = source, manifest.family
        self._thresholds = [None if r.retired or r.adopted else r.threshold for r in manifest.rows]
        self._projection, self._weights = HEADS[self._family].split(source.head_weights())

    @property
    def last_layer(self) -> Affine | None:
        return self._projection and Affine(*map(torch.from_numpy, self._projection))

    def cut(self, text: str) -> list[Window]:
        return self._source.cut(text)

    def judge(self, states: Tensor, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        lengths = [len(window.pieces) for window in windows]
        padded = pad_sequence(list(states.split(lengths)), batch_first=True)
        floors = torch.tensor([2.0 if each is None else each / 25 for each in self._thresholds])
        doubt = torch.zeros(len(states))
        for window, own, found in zip(
            windows, doubt.split(lengths), self._source.find(padded, windows, floors), strict=True
        ):
            for start, end, row, score in found:
                # One half stands for the type's threshold.
                sure = torch.tensor(
                    np.interp(score, [0, self._thresholds[row] or 0, 1], [0, 0.5, 1])
                )
                leads = window.bounds[window.words_touched(start, end)]
                own[leads] = own[leads].clamp(min=float(_doubt(sure, sure.minimum(1 - sure))))
        return doubt, torch.empty(len(states), 0)

    def imitate(self, network: Network) -> FastModel:
        settings = {"head": self._family, "longest": self._source.longest}
        scorer = FastScorer(network, self._source.windower, settings)
        scorer.weights = self._weights
        return scorer


def _doubt(entity: Tensor, miss: Tensor) -> Tensor:
    return (DOUBT_OF_AN_ENTITY * entity + DOUBT_A_MISS * miss).clamp(max=1)
