"""A Hugging Face token classifier as an adopted model."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cilner.adopt.corrections import Ranges, Reading, corrections_in, touches
from cilner.adopt.first_pieces import FirstPieceTagger, OnStates
from cilner.errors import ModelError
from cilner.messages import Message, Remedy
from cilner.model import transformer
from cilner.model.hub import load_pretrained
from cilner.model.numpy_head import Floats
from cilner.model.runtime.devices import choose_device, mixed_precision, pieces_a_batch
from cilner.model.runtime.memory import in_parts_that_fit
from cilner.model.runtime.precision import FULL, REDUCED, choose_precision
from cilner.model.runtime.stack import Affine, Multiply, Stack, is_stackable, stack_from
from cilner.model.windows import Window, Windower, batch_by_length, first_pieces

if TYPE_CHECKING:
    from transformers import PreTrainedModel

Read = Callable[[Sequence[Window]], tuple[Tensor, Callable[[int], Tensor]]]
"""Gives the logits of the words that the windows own, and a way to any layer's padded input."""
Result = TypeVar("Result")

_SETTINGS = "adopted-settings.json"
_CPU = torch.device("cpu")


class TokenClassifier(FirstPieceTagger):
    """On a CPU it reads in the quickest precision, and then in fp32 wherever a call is close.

    There a BERT-like model is read from its bare weights, as importing transformers takes seconds.
    """

    kind = "transformers"
    lang = None
    licence = None

    def __init__(
        self,
        config: bytes,
        weights: dict[str, Tensor],
        make_windower: Callable[[int], Windower],
        device: torch.device = _CPU,
    ) -> None:
        """`make_windower` is given the longest window that the model can read."""
        settings = json.loads(config)
        self.config, self.weights, self._device = config, weights, device
        self._stack = stack_from(settings, weights) if device.type == "cpu" else None
        if self._stack:
            longest = transformer.longest_window(settings["max_position_embeddings"])
        else:
            self._model = _restore(config, weights).to(device)
            self.weights = self._model.state_dict()
            longest = transformer.count_positions(self._model)
        self._stacks: dict[str, Stack[Multiply]] = {FULL: self._stack} if self._stack else {}
        tags = [settings["id2label"][number] for number in sorted(settings["id2label"], key=int)]
        super().__init__(make_windower(longest), tags)

    @classmethod
    def find(cls, name: str) -> Self:
        model, tokenizer = load_pretrained(name, "AutoModelForTokenClassification")
        # transformers gives any other model a random head, without complaint.
        is_tagger = any("TokenClassification" in kind for kind in model.config.architectures or ())
        if not is_tagger:
            raise ModelError(
                Message(
                    f"'{name}' is no tagger: it has no head for token classification. "
                    "To learn from scratch on top of it, ",
                    Remedy("name it as the encoder", "init", {"encoder": name}),
                    ".",
                )
            )
        if "O" not in model.config.id2label.values():
            raise ModelError(
                f"'{name}' is no entity tagger: it has no tag 'O'. If its tags are merely unnamed, "
                "fill in id2label in its config.json."
            )
        config = transformer.serialise_config(model)
        return cls(config, model.state_dict(), partial(Windower, tokenizer.backend_tokenizer))

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None) -> Self:
        def make_windower(longest: int) -> Windower:
            # There are no settings before format 4.
            saved = json.loads(parts[_SETTINGS]) if _SETTINGS in parts else {"most_pieces": longest}
            return Windower.restore(parts["adopted-tokenizer.json"], saved)

        weights = transformer.read_weights(parts, "adopted.safetensors")
        model = cls(parts["adopted-config.json"], weights, make_windower, choose_device(device))
        return model.with_corrections(corrections_in(parts))

    def to_parts(self) -> dict[str, bytes]:
        return {
            _SETTINGS: json.dumps(self.windower.settings).encode(),
            "adopted-config.json": self.config,
            "adopted-tokenizer.json": self.windower.tokenizer.to_str().encode(),
            "adopted.safetensors": transformer.serialise_weights(self.weights),
            **self.correction_parts(),
        }

    def to_stack(self) -> Stack[Affine] | None:
        """None unless it is BERT-like and on the CPU."""
        return self._stack

    @property
    def classifier(self) -> Affine:
        return Affine(self.weights["classifier.weight"], self.weights["classifier.bias"])

    @property
    def shareable_width(self) -> int:
        """The width of its states, or 0 if a span model cannot read its lower layers."""
        can_share = is_stackable(json.loads(self.config), self.weights) and self.layers > 1
        return self.classifier.weight.shape[1] if can_share else 0

    @property
    def layers(self) -> int:
        return len(self._stack.layers) if self._stack else self._model.config.num_hidden_layers

    def read(self, texts: Sequence[str], ranges: Sequence[Ranges]) -> list[list[Reading]]:
        cuts = [
            [w for w in self.cut(text) if touches(*_owned_characters(w), own)]
            for text, own in zip(texts, ranges, strict=True)
        ]
        windows = [window for cut in cuts for window in cut]
        readings = self._in_batches(FULL, windows, self.to_reading)
        return [[readings[window] for window in cut] for cut in cuts]

    def _find_logits(self, windows: Sequence[Window], on_states: OnStates | None) -> Floats:
        def use(window: Window, logits: Floats, states: Floats) -> Floats:
            return self.to_reading(window, logits, states).logits if self.corrections else logits

        logits: dict[Window, Floats] = {}
        quickest = {window: self._precision_for(window) for window in windows}
        for name, precision in REDUCED.items():
            suited = [window for window in windows if quickest[window] == name]
            logits |= {
                window: own
                for window, own in self._in_batches(name, suited, use, on_states).items()
                if np.diff(np.sort(own)[:, -2:]).min() >= precision.least_margin
            }
        logits |= self._in_batches(FULL, [w for w in windows if w not in logits], use, on_states)
        return np.vstack([logits[window] for window in windows])

    def _precision_for(self, window: Window) -> str:
        if self._stack is None:
            return FULL
        among = [name for name, own in REDUCED.items() if len(window.pieces) <= own.most_pieces]
        return name if (name := choose_precision(self._stack.width, among)) in among else FULL

    @torch.inference_mode()
    def _in_batches(
        self,
        precision: str,
        windows: Sequence[Window],
        use: Callable[[Window, Floats, Floats], Result],
        on_states: OnStates | None = None,
    ) -> dict[Window, Result]:
        def read_part(part: Sequence[Window]) -> dict[Window, Result]:
            logits, states = self._reader(precision)(part)
            if on_states:
                on_states(part, states)
            by_window = logits.split([len(window.owned) for window in part])
            tapped = states(tap_of(self.layers)).cpu()
            return {
                window: use(window, own.numpy(), below.numpy())
                for window, own, below in zip(part, by_window, tapped, strict=True)
            }

        results: dict[Window, Result] = {}
        for batch in batch_by_length(windows, pieces_a_batch(self._device)):
            for own in in_parts_that_fit(read_part, [windows[index] for index in batch]):
                results |= own
        return results

    def _reader(self, precision: str) -> Read:
        if self._stack is None:
            return self._read_padded
        if precision not in self._stacks:
            self._stacks[precision] = REDUCED[precision].apply(self._stack, self.windower)
        return partial(self._read_packed, self._stacks[precision])

    def _read_packed(
        self, stack: Stack[Multiply], windows: Sequence[Window]
    ) -> tuple[Tensor, Callable[[int], Tensor]]:
        inputs: list[Tensor] = []
        wanted, lengths = torch.from_numpy(first_pieces(windows)), [len(w.pieces) for w in windows]
        last = stack.read(windows, wanted, lambda _, states, __: inputs.append(states))
        return self.classifier(last), lambda n: pad_sequence([*inputs[n].split(lengths)], True)

    def _read_padded(self, windows: Sequence[Window]) -> tuple[Tensor, Callable[[int], Tensor]]:
        inputs = transformer.inputs_for(self._model, windows)
        with mixed_precision(self._device):
            output = self._model(**inputs, output_hidden_states=True)
        logits = output.logits.flatten(0, 1)[first_pieces(windows, output.logits.shape[1])]
        return logits.float().cpu(), lambda n: output.hidden_states[n].float()


def tap_of(layers: int) -> int:
    """The layer whose input corrections read. Saved corrections depend on it.

    Higher states hold little but the model's own answer, and a fast export skips them.
    """
    return 2 * layers // 3


def _owned_characters(window: Window) -> tuple[int, int]:
    return int(window.offsets[window.owned[0], 0]), int(window.offsets[window.owned[-1], 1])


def _restore(config: bytes, weights: dict[str, Tensor]) -> "PreTrainedModel":
    return transformer.restore("MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING", config, weights).eval()
