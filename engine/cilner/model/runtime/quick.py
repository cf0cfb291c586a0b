"""A trained model's encoder in reduced precision, once its weights have stopped changing."""

from collections.abc import Sequence
from functools import cached_property

from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cilner.model.encoder import Encoder
from cilner.model.runtime.precision import REDUCED, UNASKED, choose_precision
from cilner.model.runtime.stack import Multiply, Stack, stack_of
from cilner.model.windows import Window, Windower


class QuickEncoder:
    """As `Encoder.read`, which it falls back on where fp32 is quickest, and on a GPU."""

    def __init__(self, encoder: Encoder, windower: Windower) -> None:
        self._encoder, self._windower = encoder, windower

    def __call__(self, windows: Sequence[Window]) -> Tensor:
        if self._stack is None:
            return self._encoder.read(windows)
        states = self._stack.read(windows).split([len(window.pieces) for window in windows])
        return pad_sequence(list(states), batch_first=True)

    @cached_property
    def _stack(self) -> Stack[Multiply] | None:
        transformer = self._encoder.transformer
        if transformer.device.type != "cpu":
            return None
        precision = REDUCED.get(choose_precision(self._encoder.width, UNASKED))
        stack = stack_of(transformer, self._encoder.tap) if precision else None
        return precision.apply(stack, self._windower) if precision and stack else None
