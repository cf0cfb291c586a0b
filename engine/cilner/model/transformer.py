"""Running, saving and restoring a transformers model, without the Hub and without pickle."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import safetensors.torch
import torch
from torch import Tensor

from cilner.model.bundle import PartsOnDisk
from cilner.model.hub import transformers_hushed
from cilner.model.windows import Window

if TYPE_CHECKING:
    from transformers import PreTrainedModel

MOST_PIECES = 512


def run(model: "PreTrainedModel", windows: Sequence[Window]) -> Tensor:
    """The model's first output for each piece of each window, padded to the longest."""
    output: Tensor = model(**inputs_for(model, windows))[0]
    return output


def inputs_for(model: "PreTrainedModel", windows: Sequence[Window]) -> dict[str, Tensor]:
    longest = max(len(window.pieces) for window in windows)
    ids = torch.full((len(windows), longest), model.config.pad_token_id or 0)
    mask = torch.zeros_like(ids)
    for row, window in enumerate(windows):
        ids[row, : len(window.pieces)] = torch.from_numpy(window.pieces)
        mask[row, : len(window.pieces)] = 1
    return {"input_ids": ids.to(model.device), "attention_mask": mask.to(model.device)}


def count_positions(model: "PreTrainedModel") -> int:
    return longest_window(getattr(model.config, "max_position_embeddings", MOST_PIECES))


def longest_window(positions: int) -> int:
    """RoBERTa's positions start at 2."""
    return min(positions - 2, MOST_PIECES)


def serialise_config(model: "PreTrainedModel") -> bytes:
    settings = model.config.to_dict()
    settings.pop("_name_or_path", None)
    return json.dumps(settings, indent=1, sort_keys=True).encode()


def serialise_weights(weights: Mapping[str, Tensor]) -> bytes:
    return safetensors.torch.save({n: w.detach().cpu().contiguous() for n, w in weights.items()})


def read_weights(parts: Mapping[str, bytes], name: str) -> dict[str, Tensor]:
    """A file is mapped, which saves a second's copying. Windows could not then remove it."""
    if isinstance(parts, PartsOnDisk) and os.name != "nt":
        return safetensors.torch.load_file(parts.checked_file(name))
    return safetensors.torch.load(parts[name])


def restore(mapping: str, config: bytes, weights: dict[str, Tensor]) -> "PreTrainedModel":
    """`mapping` names one of transformers' mappings from a config's class to a model's."""
    import transformers

    settings = transformers.AutoConfig.for_model(**json.loads(config))
    with transformers_hushed(progress_bars=False):
        architecture = getattr(transformers, mapping)[type(settings)]
        return architecture.from_pretrained(
            None, config=settings, state_dict=weights, attn_implementation=None
        )
