"""A Hugging Face token classifier as an adopted model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import safetensors.torch
import torch
from tokenizers import Tokenizer
from transformers import MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING, PreTrainedModel

from cilner.data import Span
from cilner.errors import ModelError
from cilner.model import transformer
from cilner.model.devices import choose_device, mixed_precision, pieces_a_batch
from cilner.model.hub import load_pretrained
from cilner.model.windows import Window, Windower, batch_by_length, encodable
from cilner.text.tags import split_tag, tags_to_spans

# Where a text takes several windows, each word is tagged with at least this many on either side.
CONTEXT_WORDS = 32


class TokenClassifier:
    """It reads text as its own tokenizer does, and a word takes the tag of its first piece."""

    kind = "transformers"
    lang = None
    licence = None

    def __init__(self, model: PreTrainedModel, tokenizer: Tokenizer) -> None:
        self._model = model.eval()
        self._windower = Windower(tokenizer, transformer.count_positions(model))
        self._tags = [tag for _, tag in sorted(model.config.id2label.items())]
        self.labels = list(dict.fromkeys(filter(None, (split_tag(tag)[1] for tag in self._tags))))

    @classmethod
    def find(cls, name: str) -> Self:
        model, tokenizer = load_pretrained(name, "AutoModelForTokenClassification")
        # transformers gives any other model a random head, without complaint.
        is_tagger = any("TokenClassification" in kind for kind in model.config.architectures or ())
        if not is_tagger:
            raise ModelError(
                f"'{name}' is no tagger: it has no head for token classification. "
                "To learn from scratch on top of it, name it with --encoder."
            )
        if "O" not in model.config.id2label.values():
            raise ModelError(
                f"'{name}' is no entity tagger: it has no tag 'O'. If its tags are merely unnamed, "
                "fill in id2label in its config.json."
            )
        return cls(model, tokenizer.backend_tokenizer)

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None) -> Self:
        weights = safetensors.torch.load(parts["adopted.safetensors"])
        kinds = MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING
        model = transformer.restore(kinds, parts["adopted-config.json"], weights)
        tokenizer = Tokenizer.from_buffer(parts["adopted-tokenizer.json"])
        return cls(model.to(choose_device(device)), tokenizer)

    def to_parts(self) -> dict[str, bytes]:
        return {
            "adopted-config.json": transformer.serialise_config(self._model),
            "adopted-tokenizer.json": self._windower.tokenizer.to_str().encode(),
            "adopted.safetensors": transformer.serialise_weights(self._model.state_dict()),
        }

    @torch.inference_mode()
    def find_entities(self, texts: Sequence[str]) -> list[dict[Span, bool]]:
        cuts = [self._cut(text) for text in texts]
        windows = [window for cut in cuts for window in cut]
        tagged = {}
        for batch in batch_by_length(windows, pieces_a_batch(self._model.device)):
            with mixed_precision(self._model.device):
                logits = transformer.run(self._model, [windows[index] for index in batch])
            scores, tags = (
                best.cpu().numpy() for best in logits.float().softmax(dim=-1).max(dim=-1)
            )
            for row, index in enumerate(batch):
                window = windows[index]
                first_pieces = window.bounds[window.owned]
                words = window.offsets[window.owned].tolist()
                tagged[window] = [
                    *zip(words, tags[row, first_pieces], scores[row, first_pieces], strict=True)
                ]
        return [
            dict.fromkeys(
                self._to_spans(text, [w for window in cut for w in tagged[window]]), False
            )
            for text, cut in zip(texts, cuts, strict=True)
        ]

    def _cut(self, text: str) -> list[Window]:
        encoding = self._windower.tokenizer.encode(encodable(text), add_special_tokens=False)
        words: list[tuple[int, int]] = []
        pieces: list[list[int]] = []
        previous = None
        for piece, word, (start, end) in zip(
            encoding.ids, encoding.word_ids, encoding.offsets, strict=True
        ):
            if word != previous:
                words.append((start, end))
                pieces.append([])
            words[-1], previous = (words[-1][0], end), word
            pieces[-1].append(piece)
        size = self._windower.most_pieces
        return self._windower.arrange(
            words, [own[: size // 8] for own in pieces], size, CONTEXT_WORDS, CONTEXT_WORDS
        )

    def _to_spans(self, text: str, words: Sequence[tuple[list[int], int, float]]) -> Iterator[Span]:
        for span in tags_to_spans([self._tags[tag] for _, tag, _ in words]):
            own = words[span.start : span.end]
            start, end = own[0][0][0], own[-1][0][1]
            # Some tokenizers count the space before a word as part of it.
            if visible := text[start:end].strip():
                start += text[start:end].index(visible)
                score = float(np.mean([score for _, _, score in own]))
                yield Span(start, start + len(visible), span.label, score)
