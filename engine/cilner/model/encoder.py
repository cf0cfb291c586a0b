"""A transformers encoder, cut into frozen lower layers and tuned upper ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from cilner.errors import ModelError
from cilner.model.runtime.cache import StateCache, fingerprint
from cilner.model.runtime.precision import half_precision
from cilner.model.runtime.stack import Affine, Stack, pick_depths, stack_of
from cilner.model.transformer import inputs_for, run, serialise_config, serialise_weights
from cilner.model.windows import Window

if TYPE_CHECKING:
    from transformers import PreTrainedModel

CONFIG, FROZEN, TUNED = "encoder.json", "frozen.safetensors", "tuned.safetensors"


class _ReachedTheCut(Exception):
    """Ends a forward pass early."""


class Encoder(nn.Module):
    """Only the top layers learn, so versions share the rest and an update reads it only once.

    Architectures differ in what they pass between layers. So each half is run through the
    model's own `forward`, with the other half skipped.
    """

    def __init__(self, transformer: "PreTrainedModel", tuned_layers: int, depths: int = 1) -> None:
        super().__init__()
        self.transformer = transformer.eval().requires_grad_(False)
        self.width: int = transformer.config.hidden_size
        self.tuned_layers = tuned_layers
        self.layers: int = transformer.config.num_hidden_layers
        self.depths = depths
        """With 2, a piece's vector is its state at the cut, and then its last."""
        layers = list(_find_layers(transformer))
        self._frozen, self._tuned = layers[:-tuned_layers], layers[-tuned_layers:]
        for layer in self._tuned:
            layer.requires_grad_(True)
        self._layers_return_tuples = self._probe_layers()
        self._cache: StateCache | None = None

    @property
    def tap(self) -> int | None:
        """With two depths, the layer whose input is the first of them."""
        return len(self._frozen) if self.depths == 2 else None

    def to_parts(self) -> dict[str, bytes]:
        learning = {name for name, p in self.transformer.named_parameters() if p.requires_grad}
        weights = self.transformer.state_dict().items()
        return {
            CONFIG: serialise_config(self.transformer),
            FROZEN: serialise_weights({n: w for n, w in weights if n not in learning}),
            TUNED: serialise_weights({n: w for n, w in weights if n in learning}),
        }

    def to_stack(self) -> Stack[Affine] | None:
        return stack_of(self.transformer, self.tap)

    def forward(self, windows: Sequence[Window]) -> Tensor:
        """A vector for each piece of each window, padded to the longest."""
        if self.tap is None:
            return self._run(windows)
        with self._precision():
            inputs = inputs_for(self.transformer, windows)
            output = self.transformer(**inputs, output_hidden_states=True)
        return torch.cat(pick_depths(self.tap, output.hidden_states, output[0]), dim=-1).float()

    def _precision(self) -> AbstractContextManager[None]:
        return half_precision(self.transformer.device, self.width)

    def keep_states_in(self, folder: Path) -> None:
        """From now on `read` and `lower` do no work twice, even in another process."""
        self._cache = StateCache(folder)

    @torch.no_grad()
    def read(self, windows: Sequence[Window]) -> Tensor:
        """As `forward`, where no gradient is wanted."""
        return self._through_cache(self._used_weights(), f"last, tap {self.tap}", windows, self)

    @torch.no_grad()
    def lower(self, windows: Sequence[Window]) -> Tensor:
        """What the frozen layers hand to the tuned ones."""
        frozen = (weight for weight in self._used_weights() if not weight.requires_grad)
        return self._through_cache(frozen, "cut", windows, self._run_to_the_cut)

    def _used_weights(self) -> Iterator[Tensor]:
        """The pooler is never read, and is random where a checkpoint, like RoBERTa's, lacks it."""
        return (weight for name, weight in self.named_parameters() if ".pooler." not in name)

    def _through_cache(
        self,
        weights: Iterable[Tensor],
        which_states: str,
        windows: Sequence[Window],
        compute: Callable[[Sequence[Window]], Tensor],
    ) -> Tensor:
        if self._cache is None:
            return compute(windows)
        key = fingerprint(weights) + which_states.encode()
        return self._cache.read(key, windows, compute).to(self.transformer.device)

    def _run(self, windows: Sequence[Window]) -> Tensor:
        with self._precision():
            return run(self.transformer, windows).float()

    def _run_to_the_cut(self, windows: Sequence[Window]) -> Tensor:
        caught: list[Tensor] = []

        def catch(layer: nn.Module, args: tuple[Any, ...]) -> None:
            caught.append(args[0])
            raise _ReachedTheCut

        with self._tuned[0].register_forward_pre_hook(catch), suppress(_ReachedTheCut):
            self._run(windows)
        return caught[0].float()

    def upper(self, windows: Sequence[Window], lower: Tensor) -> Tensor:
        """The same as `forward`, starting from what `lower` gave."""
        inject = self._tuned[0].register_forward_pre_hook(lambda _, args: (lower, *args[1:]))
        with inject, self._frozen_layers_skipped():
            last = self._run(windows)
        return torch.cat(pick_depths(self.tap, {len(self._frozen): lower}, last), dim=-1)

    @contextmanager
    def _frozen_layers_skipped(self) -> Iterator[None]:
        def skip(states: Tensor, *args: Any, **kwargs: Any) -> Any:
            return (states, None) if self._layers_return_tuples else states

        for layer in self._frozen:
            layer.forward = skip
        try:
            yield
        finally:
            for layer in self._frozen:
                del layer.forward

    @torch.no_grad()
    def _probe_layers(self) -> bool:
        outputs: list[Any] = []
        with self._tuned[0].register_forward_hook(lambda _, args, output: outputs.append(output)):
            self.transformer(input_ids=torch.zeros((1, 2), dtype=torch.long))
        return isinstance(outputs[0], tuple)


def keep_layers(transformer: "PreTrainedModel", count: int) -> None:
    del _find_layers(transformer)[count:]
    transformer.config.num_hidden_layers = count


def _find_layers(transformer: "PreTrainedModel") -> nn.ModuleList:
    config = transformer.config
    if not config.is_encoder_decoder and transformer.main_input_name == "input_ids":
        for module in transformer.modules():
            if isinstance(module, nn.ModuleList) and len(module) == config.num_hidden_layers:
                return module
    raise ModelError(
        f"The encoder '{config.name_or_path}' is a {config.model_type} model, which is not a plain "
        "stack of text layers. Start a project with a BERT-like encoder."
    )
