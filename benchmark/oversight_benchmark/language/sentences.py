"""Turn texts into unit vectors with a sentence encoder, such as sentence-transformers/all-MiniLM-L6-v2."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch

from oversight_protocol import Array

from .loading import load_model

DEFAULT_MAX_TOKENS = 512
TOKENS_PER_BATCH = 2048


class SentenceEncoder:
    """Pools a model's last hidden states as its sentence-transformers files say, or else takes their mean.

    Example:
        vectors = SentenceEncoder("sentence-transformers/all-MiniLM-L6-v2")(["A cat sat.", "It rained."])
    """

    def __init__(self, name: str | Path, **how: Any) -> None:
        """Load the model. `how` holds further arguments of `load_model`, such as `device`."""
        loaded = load_model(name, kind="encoder", **how)
        self._model, self._tokenizer = loaded.model, loaded.tokenizer
        pooling = _settings(loaded.folder / "1_Pooling/config.json")
        first = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
        last = pooling.get("pooling_mode_lasttoken") or pooling.get("pooling_mode") == "lasttoken"
        self._pooled = slice(1) if first else slice(-1, None) if last else slice(None)
        limits = (
            _settings(loaded.folder / "sentence_bert_config.json").get("max_seq_length") or DEFAULT_MAX_TOKENS,
            getattr(self._model.config, "max_position_embeddings", None),
            self._tokenizer.model_max_length,
        )
        #: A longer text is cut to this many tokens.
        self.max_tokens: int = min(filter(None, limits))

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> Array:
        """Return one float32 vector for each text. A text with no tokens gets zeros."""
        distinct = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        vectors = np.zeros((len(distinct), self._model.config.get_text_config().hidden_size), np.float32)
        ids = self._tokenizer([*distinct], truncation=True, max_length=self.max_tokens).input_ids if distinct else []
        # Each batch holds texts of one length, so nothing is padded.
        by_length = sorted((number for number, tokens in enumerate(ids) if tokens), key=lambda number: len(ids[number]))
        for length, group in groupby(by_length, lambda number: len(ids[number])):
            numbers, size = list(group), max(1, TOKENS_PER_BATCH // length)
            for batch in (numbers[start : start + size] for start in range(0, len(numbers), size)):
                tokens = torch.tensor([ids[number] for number in batch], device=self._model.device)
                states = self._model(input_ids=tokens, attention_mask=torch.ones_like(tokens)).last_hidden_state
                pooled = states[:, self._pooled].float().mean(1)
                vectors[batch] = torch.nn.functional.normalize(pooled).numpy(force=True)
        return vectors[[distinct[text] for text in texts]]


def _settings(file: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError):
        return json.loads(file.read_bytes())
    return {}
