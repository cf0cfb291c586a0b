"""Finding a pretrained encoder, in a folder or on the Hugging Face Hub."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cilner.errors import ModelError, UnknownModelError

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerFast

ENGLISH_ENCODER = "FacebookAI/roberta-base"
SMALLER_ENGLISH_ENCODER = "distilbert/distilbert-base-uncased"
MULTILINGUAL_ENCODER = "distilbert/distilbert-base-multilingual-cased"
LARGER_MULTILINGUAL_ENCODER = "FacebookAI/xlm-roberta-base"
MIB_FOR_A_LARGER_ENCODER = 5500


def default_encoder(lang: str) -> str:
    return choose_encoder(lang)[0]


def choose_encoder(lang: str) -> tuple[str, str]:
    """The default encoder for this language and this machine, and why. It loads no torch."""
    from cilner.model.runtime import nvidia

    if lang == "en":
        smaller, larger = SMALLER_ENGLISH_ENCODER, ENGLISH_ENCODER
        why = "the default for English"
    else:
        smaller, larger = MULTILINGUAL_ENCODER, LARGER_MULTILINGUAL_ENCODER
        obstacle, card = nvidia.find_obstacle(), nvidia.first_visible(nvidia.find_cards())
        if obstacle or not card:
            return smaller, f"the smaller default, as {obstacle and obstacle.cause}"
        if card.memory_mib is not None and card.memory_mib < MIB_FOR_A_LARGER_ENCODER:
            return smaller, f"the smaller default, as the {card.name} has under 6 GB of memory"
        why = f"the larger default, as the {card.name} has room for it"
    if _is_downloaded(smaller) and not _is_downloaded(larger) and not _can_download(larger):
        return smaller, f"the smaller default, as {larger} cannot be downloaded now"
    return larger, why


def locate_encoder(name: str) -> str:
    """The name to keep for an encoder: a folder's full path, or a name that the Hub has.

    Where the Hub is out of reach the name is trusted, so that marking can start offline.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    folder = Path(name).expanduser()
    if (folder / "config.json").is_file():
        return str(folder.resolve())
    if folder.is_dir():
        raise ModelError(
            f"The encoder folder '{name}' has no config.json. "
            "Name a folder that transformers' save_pretrained wrote."
        )
    try:
        if not isinstance(try_to_load_from_cache(name, "config.json"), str):
            hf_hub_download(name, "config.json")
    except Exception as error:
        if _is_unknown(error):
            raise _explain(name, error) from error
    return name


def load_pretrained(
    name: str, loader: str = "AutoModel"
) -> tuple["PreTrainedModel", "PreTrainedTokenizerFast"]:
    """A model and its tokenizer. Nothing is unpickled, and no code of the model's is run."""
    try:
        with transformers_hushed(progress_bars=False):
            return _load(name, loader, local_files_only=True)
    except Exception:
        try:
            with transformers_hushed(progress_bars=sys.stderr is not None and sys.stderr.isatty()):
                return _load(name, loader, local_files_only=False)
        except Exception as error:
            raise _explain(name, error) from error


@contextmanager
def transformers_hushed(*, progress_bars: bool) -> Iterator[None]:
    """transformers would report the unused language-model head, which is expected here."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if had_bars and not progress_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars and not progress_bars:
            logging.enable_progress_bar()


def _load(
    name: str, loader: str, **options: Any
) -> tuple["PreTrainedModel", "PreTrainedTokenizerFast"]:
    import torch
    import transformers

    options["trust_remote_code"] = False
    # None overrules the model's config: attention is torch's fused kind wherever that can be.
    model = getattr(transformers, loader).from_pretrained(
        name, use_safetensors=True, dtype=torch.float32, attn_implementation=None, **options
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    # Without its files, transformers quietly builds a tokenizer that knows no word.
    if len(tokenizer.backend_tokenizer.get_vocab()) <= len(tokenizer.all_special_ids):
        raise OSError("its tokenizer files are missing")
    return model, tokenizer


def _is_downloaded(name: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    return Path(name).is_dir() or isinstance(try_to_load_from_cache(name, "model.safetensors"), str)


def _can_download(name: str) -> bool:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=3)
    except Exception:
        return False
    return True


def _causes(error: BaseException | None) -> list[BaseException]:
    return [] if error is None else [error, *_causes(error.__cause__ or error.__context__)]


def _is_unknown(error: Exception) -> bool:
    from huggingface_hub.errors import HFValidationError

    return any(
        isinstance(cause, HFValidationError)
        or getattr(getattr(cause, "response", None), "status_code", None) in (401, 403, 404)
        for cause in _causes(error)
    )


def _explain(name: str, error: Exception) -> ModelError:
    kinds = " ".join(type(cause).__name__ for cause in _causes(error)[:-1] or [error])
    if _is_unknown(error) and "safetensors" not in str(error):
        return UnknownModelError(
            f"Unknown encoder '{name}': it is no folder here, and the Hugging Face Hub offers no "
            f"such model. Check the spelling, or use the default, {ENGLISH_ENCODER}."
        )
    if any(sign in kinds for sign in ("LocalEntryNotFound", "Offline", "Connect", "Timeout")):
        return ModelError(
            f"The model '{name}' is not on this machine yet, and the Hugging Face Hub cannot be "
            "reached to download it. Connect to the network once (with HF_HUB_OFFLINE unset), or "
            "copy the model's folder here and start the project from that folder."
        )
    reason = str(error).strip().splitlines()[0] if str(error).strip() else type(error).__name__
    return ModelError(
        f"The model '{name}' cannot be loaded: {reason} Choose a BERT-like model that has "
        "safetensors weights and a fast tokenizer, and needs no code of its own."
    )
