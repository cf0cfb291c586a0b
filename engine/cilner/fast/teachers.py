"""The models of a version, as sources of a fast one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cilner.adopt.hugging_face import TokenClassifier, tap_of
from cilner.adopt.second_head import in_finer_words
from cilner.adopt.shared_encoder import SharedSpanModel
from cilner.errors import ModelError
from cilner.fast.runtime import Network, rows_by_window
from cilner.fast.taggers import HEADS, FastClassifier, FastModel, FastScorer, FastSecondHead
from cilner.messages import Message, Remedy
from cilner.model.bundle import Manifest
from cilner.model.family import Family
from cilner.model.runtime.stack import LAYOUTS, Affine, Stack
from cilner.model.windows import Window

# A word's doubt is 0.12 P(entity) + 2 P(the likeliest answer is wrong), capped at 1.
DOUBT_OF_AN_ENTITY = 0.12
DOUBT_A_MISS = 2.0
SHARE_OF_LAYERS_WITH_EXITS = 1 / 3
_USUAL = Remedy("Export", "export", {"fast": False})


class Teacher(ABC):
    title: str
    is_tagger = False
    also: Sequence[tuple[Sequence[int], Affine | None]] = ()
    """What else the model needs of the network. See `write_network`."""

    def __init__(self, stack: Stack[Affine] | None, name: str, labels: Collection[str]) -> None:
        if stack is None:
            known = f"It knows the plain forms of {', '.join(LAYOUTS)}. "
            raise ModelError(Message(f"A fast export cannot rebuild {name}. {known}", _USUAL, "."))
        self.stack = stack
        self.label_groups = [labels]
        """Each must reach the agreement by itself."""
        self.first_exit = len(stack.layers)

    @property
    @abstractmethod
    def last_layer(self) -> Affine | None:
        """What the network applies to the encoder's states."""

    @abstractmethod
    def cut(self, text: str) -> list[Window]: ...

    @abstractmethod
    def judge(
        self, states: Tensor, inputs: Mapping[int, Tensor], windows: Sequence[Window]
    ) -> tuple[Tensor, Tensor]:
        """For each piece that leads a word: its doubt, and its tags' probabilities if any.

        `states` are the last ones, and `inputs` each layer's.
        """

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
        self._settings: dict[str, Any] = {"tags": source.tags}
        self._tap = tap_of(len(self.stack.layers))
        self.also = [([self._tap], None)] if source.corrections else []
        self.first_exit -= round(len(self.stack.layers) * SHARE_OF_LAYERS_WITH_EXITS)

    @property
    def last_layer(self) -> Affine:
        return self._source.classifier

    def cut(self, text: str) -> list[Window]:
        return self._source.cut(text)

    def judge(
        self, states: Tensor, inputs: Mapping[int, Tensor], windows: Sequence[Window]
    ) -> tuple[Tensor, Tensor]:
        """The tags are without corrections, as the fast model applies those to what it finds."""
        logits = self.last_layer(states)
        tags, corrected = logits.softmax(dim=1), logits.numpy().copy()
        if self._source.corrections:
            tapped = rows_by_window(inputs[self._tap].numpy(), windows)
            for window, own, below in zip(
                windows, rows_by_window(corrected, windows), tapped, strict=True
            ):
                leads = window.bounds[window.owned]
                own[leads] = self._source.to_reading(window, own[leads], below).logits
        both = torch.stack([tags, torch.from_numpy(corrected).softmax(dim=1)])
        doubts = _doubt(1 - both[..., self._source.tags.index("O")], 1 - both.amax(dim=2))
        return doubts.amax(dim=0), tags

    def imitate(self, network: Network) -> FastModel:
        fast = FastClassifier(network, self._source.windower, self._settings)
        return fast.with_corrections(self._source.corrections)


class TrainedTeacher(Teacher):
    title = "The trained model"

    def __init__(self, source: Family, manifest: Manifest) -> None:
        labels = {row.name for row in manifest.rows if not row.adopted}
        super().__init__(source.to_stack(), manifest.encoder, labels)
        self._source, self.settings = source, {"head": manifest.family, "longest": source.longest}
        self._thresholds = [None if r.retired or r.adopted else r.threshold for r in manifest.rows]
        self._projection, self.weights = HEADS[manifest.family].split(source.head_weights())

    @property
    def last_layer(self) -> Affine | None:
        return self._projection and Affine(*map(torch.from_numpy, self._projection))

    def cut(self, text: str) -> list[Window]:
        return self._source.cut(text)

    def judge(
        self, states: Tensor, inputs: Mapping[int, Tensor], windows: Sequence[Window]
    ) -> tuple[Tensor, Tensor]:
        return self.doubt(states, windows, windows), torch.empty(len(states), 0)

    def doubt(self, states: Tensor, windows: Sequence[Window], gated: Sequence[Window]) -> Tensor:
        """`gated` are the same windows, in the words by which the network takes its shortcuts."""
        lengths = [len(window.pieces) for window in windows]
        padded = pad_sequence(list(states.split(lengths)), batch_first=True)
        floors = torch.tensor([2.0 if each is None else each / 25 for each in self._thresholds])
        doubt = torch.zeros(len(states))
        for window, own, found in zip(
            gated, doubt.split(lengths), self._source.find(padded, windows, floors), strict=True
        ):
            for start, end, row, score in found:
                # One half stands for the type's threshold.
                sure = torch.tensor(
                    np.interp(score, [0, self._thresholds[row] or 0, 1], [0, 0.5, 1])
                )
                leads = window.bounds[window.words_touched(start, end)]
                own[leads] = own[leads].clamp(min=float(_doubt(sure, sure.minimum(1 - sure))))
        return doubt

    def imitate(self, network: Network) -> FastModel:
        scorer = FastScorer(network, self._source.windower, self.settings)
        scorer.weights = self.weights
        return scorer


class SharedTeacher(AdoptedTeacher):
    """An adopted tagger and the span model that reads its states, which become one network."""

    title = "The adopted model, whose encoder the added types share"

    def __init__(self, source: TokenClassifier, added: SharedSpanModel, manifest: Manifest) -> None:
        super().__init__(source, manifest)
        self._added, self._depths = TrainedTeacher(added, manifest), added.depths
        self._finer: dict[Window, Window] = {}
        projection = self._added.last_layer
        assert projection
        self._settings["second_head_columns"] = len(projection.bias)
        self.also = [(self._depths, projection), *self.also]
        self.label_groups += self._added.label_groups
        # A word that has left has no states for the head to read.
        self.first_exit = max(self.first_exit, *self._depths)

    def cut(self, text: str) -> list[Window]:
        windows = super().cut(text)
        self._finer |= {own: in_finer_words(self._source.windower, text, own) for own in windows}
        return windows

    def judge(
        self, states: Tensor, inputs: Mapping[int, Tensor], windows: Sequence[Window]
    ) -> tuple[Tensor, Tensor]:
        doubt, tags = super().judge(states, inputs, windows)
        vectors = torch.cat([inputs[depth] for depth in self._depths], dim=1)
        added = self._added.doubt(vectors, [self._finer[own] for own in windows], windows)
        return doubt.maximum(added), tags

    def second_head(self, tagger: FastClassifier) -> FastSecondHead:
        return FastSecondHead(tagger, self._added.settings, self._added.weights)


def _doubt(entity: Tensor, miss: Tensor) -> Tensor:
    return (DOUBT_OF_AN_ENTITY * entity + DOUBT_A_MISS * miss).clamp(max=1)
