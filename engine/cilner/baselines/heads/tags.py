"""The families that give each word one tag: under one softmax, or under one for each step."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cilner.baselines.heads.tag_paths import BIO, best_bio_path, merge_heads, read_path
from cilner.baselines.heads.words import WordFamily, affine, carry_over, count_words, word_vectors
from cilner.model.bundle import PRIVATE
from cilner.model.family import ABSENT
from cilner.model.tagger import Found
from cilner.model.windows import Indices, Window

Path = tuple[Indices, NDArray[Any]]
"""A tag for each word of a window, and its probability."""

_GENERATOR = PRIVATE + "generator-{}.safetensors"


class TagHead(nn.Module):
    """A logit for each word and tag. `tag_paths` says how tags are numbered."""

    scheme = BIO
    steps: Tensor
    """For each row, how many updates had added types before it was learnt."""

    def __init__(self, encoder_width: int, types: int) -> None:
        super().__init__()
        self.outside = nn.Parameter(torch.zeros(1, encoder_width + 1))
        self.rows = nn.Parameter(torch.zeros(types, self.scheme, encoder_width + 1))
        self.register_buffer("steps", torch.zeros(types, dtype=torch.long))

    def forward(self, words: Tensor) -> Tensor:
        return affine(words, torch.cat([self.outside, self.rows.flatten(0, 1)]))

    @property
    def next_step(self) -> int:
        return max(self.steps.tolist(), default=-1) + 1

    def open_rows(self, types: int, kept: Sequence[int]) -> None:
        """Makes room for so many types. All but the `kept` start untrained."""
        self.rows = carry_over(self.rows, torch.zeros(types, *self.rows.shape[1:]), kept)
        steps = self.steps.new_full((types,), self.next_step)
        steps[list(kept)] = self.steps[list(kept)]
        self.steps = steps


class StepTagHead(TagHead):
    """AddNER's heads: the types of one step share a softmax, with an O of their own."""

    def __init__(self, encoder_width: int, types: int, heads: int) -> None:
        super().__init__(encoder_width, types)
        self.outside = nn.Parameter(torch.zeros(heads, encoder_width + 1))

    @property
    def owns(self) -> Tensor:
        """For each head and tag, whether the head has it."""
        heads = torch.arange(len(self.outside), device=self.steps.device)
        own = heads[:, None] == self.steps.repeat_interleave(self.scheme)
        return torch.cat([torch.ones_like(own[:, :1]), own], dim=1)

    def forward(self, words: Tensor) -> Tensor:
        """Logits by word, head and tag. Another head's tags are absent."""
        tags = affine(words, self.rows.flatten(0, 1))[:, None].expand(-1, len(self.outside), -1)
        logits = torch.cat([affine(words, self.outside)[:, :, None], tags], dim=2)
        return logits.masked_fill(~self.owns, ABSENT)

    def open_rows(self, types: int, kept: Sequence[int]) -> None:
        super().open_rows(types, kept)
        untrained = torch.zeros(self.next_step, self.outside.shape[1])
        self.outside = carry_over(self.outside, untrained, range(len(self.outside)))


class WordTagger(WordFamily):
    head: TagHead

    @abstractmethod
    def choose_tags(self, words: Tensor, cuts: Indices) -> Iterator[Path]:
        """A path for each window. `cuts` are where one window's words end and the next's begin."""

    def find(self, states: Tensor, windows: Sequence[Window], floors: Tensor) -> list[list[Found]]:
        cuts, least = np.cumsum(count_words(windows))[:-1], np.array(floors.tolist())
        paths = zip(windows, self.choose_tags(word_vectors(states, windows), cuts), strict=True)
        return [read_path(window, *path, self.head.scheme, least) for window, path in paths]


class TagModel(WordTagger):
    """One BIO softmax. It carries the text generators that Learn and Review adds to it."""

    generators: Sequence[bytes] = ()

    @classmethod
    def make_head(cls, encoder_width: int, weights: Mapping[str, Tensor], **config: Any) -> TagHead:
        return TagHead(encoder_width, len(weights.get("rows", ())))

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None = None) -> Self:
        model = super().from_parts(parts, device)
        names = map(_GENERATOR.format, range(len(parts)))
        model.generators = [parts[name] for name in names if name in parts]
        return model

    def to_parts(self) -> dict[str, bytes]:
        generators = {_GENERATOR.format(i): saved for i, saved in enumerate(self.generators)}
        return super().to_parts() | generators

    def choose_tags(self, words: Tensor, cuts: Indices) -> Iterator[Path]:
        for own in np.split(self.head(words).log_softmax(dim=1).cpu().numpy(), cuts):
            path = best_bio_path(own)
            yield path, np.exp(own[np.arange(len(path)), path])


class StepTagModel(WordTagger):
    head: StepTagHead

    @classmethod
    def make_head(
        cls, encoder_width: int, weights: Mapping[str, Tensor], **config: Any
    ) -> StepTagHead:
        types, heads = (len(weights["rows"]), len(weights["outside"])) if weights else (0, 0)
        return StepTagHead(encoder_width, types, heads)

    def choose_tags(self, words: Tensor, cuts: Indices) -> Iterator[Path]:
        best = self.head(words).softmax(dim=2).max(dim=2)
        tags, probabilities = (np.split(t.cpu().numpy(), cuts) for t in (best.indices, best.values))
        return map(merge_heads, tags, probabilities)
