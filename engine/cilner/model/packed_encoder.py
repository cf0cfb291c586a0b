"""A saved encoder that predicts from its bare weights, as importing transformers takes seconds."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cilner.model.encoder import CONFIG, FROZEN, TUNED, Encoder
from cilner.model.runtime.precision import AUTOMATIC, REDUCED, choose_precision
from cilner.model.runtime.stack import Affine, Multiply, Stack, is_stackable, stack_from
from cilner.model.transformer import read_weights, restore, serialise_weights
from cilner.model.windows import Window, Windower


@dataclass(frozen=True)
class PackedEncoder:
    """It cannot learn, and reads only on the CPU. `restore` gives an `Encoder`, which can."""

    config: bytes
    frozen: dict[str, Tensor]
    tuned: dict[str, Tensor]
    tuned_layers: int
    depths: int
    windower: Windower

    @classmethod
    def from_parts(
        cls, parts: Mapping[str, bytes], tuned_layers: int, depths: int, windower: Windower
    ) -> Self:
        frozen, tuned = (read_weights(parts, name) for name in (FROZEN, TUNED))
        return cls(parts[CONFIG], frozen, tuned, tuned_layers, depths, windower)

    def to_parts(self) -> dict[str, bytes]:
        weights = {FROZEN: serialise_weights(self.frozen), TUNED: serialise_weights(self.tuned)}
        return {CONFIG: self.config, **weights}

    def restore(self) -> Encoder:
        transformer = restore("MODEL_MAPPING", self.config, self.frozen | self.tuned)
        return Encoder(transformer, self.tuned_layers, self.depths)

    @property
    def can_read(self) -> bool:
        return is_stackable(json.loads(self.config), self.frozen)

    @cached_property
    def width(self) -> int:
        config = json.loads(self.config)
        return int(config.get("dim") or config["hidden_size"])

    @cached_property
    def layers(self) -> int:
        config = json.loads(self.config)
        return int(config.get("n_layers") or config["num_hidden_layers"])

    def to_stack(self) -> Stack[Affine]:
        stack = stack_from(json.loads(self.config), self.frozen | self.tuned)
        assert stack
        cut = max(self.layers - self.tuned_layers, 0)
        return replace(stack, tap=cut if self.depths == 2 else None)

    def read(self, windows: Sequence[Window]) -> Tensor:
        """As `Encoder.read`."""
        states = self._quickest.read(windows).split([len(window.pieces) for window in windows])
        return pad_sequence(list(states), batch_first=True)

    @cached_property
    def _quickest(self) -> Stack[Multiply]:
        precision = REDUCED.get(choose_precision(self.width, AUTOMATIC))
        return precision.apply(self.to_stack(), self.windower) if precision else self.to_stack()
