"""The span model over an adopted tagger's lower layers, which it neither copies nor changes."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Self, TypeVar

import torch
from torch import Tensor

from cilner.adopt.hugging_face import TokenClassifier
from cilner.adopt.second_head import SecondHead, in_finer_words
from cilner.model.bundle import Bundle
from cilner.model.family import FIRST_SPAN_LIMIT, Family
from cilner.model.packed_encoder import PackedEncoder
from cilner.model.runtime.devices import choose_device
from cilner.model.span.model import LAYERS_BETWEEN_DEPTHS, SpanModel
from cilner.model.tagger import SHARED, Found
from cilner.model.windows import Window, Windower, without_prefix_space

# A tagger's top layers hold little but its own answer. Those below know more of entities than a
# pretrained encoder's do, so fewer are left out than there.
SHARE_UNREAD = 1 / 6

Model = TypeVar("Model", bound=Family)


class SharedSpanModel(SpanModel, SecondHead):
    """It saves only its head. Its own `encoder` serves training, where states are cached."""

    tagger: TokenClassifier

    @classmethod
    def over(cls, tagger: TokenClassifier) -> Self:
        """A model with no types yet."""
        layers = tagger.layers - math.ceil(SHARE_UNREAD * tagger.layers)
        encoder = _lower_layers(tagger, layers, LAYERS_BETWEEN_DEPTHS)
        model = cls(encoder, cls.make_head(encoder.width, {}), tagger.windower, FIRST_SPAN_LIMIT)
        model.tagger = tagger
        return model

    @classmethod
    def beside(
        cls, tagger: TokenClassifier, parts: Mapping[str, bytes], device: str | None
    ) -> Self:
        settings = json.loads(parts[SHARED])
        encoder = _lower_layers(tagger, settings["layers"], settings["tuned_layers"])
        model = cls.from_head_parts(encoder, settings, parts)
        model.tagger = tagger
        return model.to(choose_device(device))

    def to_parts(self) -> dict[str, bytes]:
        settings = self.settings | {"layers": self.encoder.layers}
        return {SHARED: json.dumps(settings).encode(), **self.head_parts()}

    @property
    def depths(self) -> tuple[int, int]:
        """The tagger's layers whose inputs make up a piece's vector."""
        return max(self.encoder.layers - self.encoder.tuned_layers, 0), self.encoder.layers

    def cut(self, text: str) -> list[Window]:
        finer = (in_finer_words(self.windower, text, window) for window in self.tagger.cut(text))
        return [window for window in finer if window.owned]

    def find_in(
        self, states: Callable[[int], Tensor], windows: Sequence[Window], floors: Sequence[float]
    ) -> list[list[Found]]:
        vectors = torch.cat([states(depth) for depth in self.depths], dim=-1)
        return self.find(vectors, windows, torch.tensor(floors, device=self.device))

    def with_own_encoder(self) -> SpanModel:
        """The same head over a copy of those layers, which may then be tuned."""
        tokenizer = without_prefix_space(deepcopy(self.windower.tokenizer))
        windower = Windower(tokenizer, self.windower.most_pieces, self.window_config(tokenizer))
        model = SpanModel(deepcopy(self.full_encoder()), self.head, windower, self.longest)
        model.profiles, model.lexicon = self.profiles, self.lexicon
        return model


def start_model(
    tagger: TokenClassifier, start: Bundle | None, tuned: bool, family: type[Family]
) -> Family:
    """What an update trains: the model of `start`, or a new one. The tagger is never tuned."""
    if start:
        model = SharedSpanModel.beside(tagger, start.parts, "cpu")
        return model.with_own_encoder() if tuned else model
    if family is SpanModel and tagger.shareable_width and not tuned:
        return SharedSpanModel.over(tagger)
    return over_a_copy(family, tagger)


def over_a_copy(family: type[Model], tagger: TokenClassifier) -> Model:
    """A model with no types yet, whose encoder starts as the tagger's and is its own."""
    whole = _lower_layers(tagger, tagger.layers, 1).restore().transformer
    return family.from_transformer(deepcopy(whole), deepcopy(tagger.windower.tokenizer))


def _lower_layers(tagger: TokenClassifier, layers: int, between_depths: int) -> PackedEncoder:
    config = json.loads(tagger.config)
    config["n_layers" if "n_layers" in config else "num_hidden_layers"] = layers
    weights = {name: weight.cpu() for name, weight in tagger.weights.items()}
    return PackedEncoder(
        json.dumps(config).encode(), weights, {}, between_depths, 2, tagger.windower
    )
