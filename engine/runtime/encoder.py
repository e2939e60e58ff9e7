"""Sentence-BERT on ONNX Runtime: a prompt in, a style embedding out."""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.notes import Array
from hcdmg.engine.runtime.devices import session_options

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
LONGEST_PROMPT = 128  # tokens
LONGEST_WAIT = 86_400  # seconds; a timeout from the environment that is meant as endless overflows in the hub's client


def _fetch(name: str) -> str:
    import huggingface_hub.constants

    if isinstance(cached := huggingface_hub.try_to_load_from_cache(REPOSITORY, name), str):
        return cached
    limits = huggingface_hub.constants
    limits.HF_HUB_ETAG_TIMEOUT = min(limits.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    try:
        return huggingface_hub.hf_hub_download(REPOSITORY, name, token=False)  # the user's account stays out of it
    except Exception as error:  # the hub passes on errors of its own, of its HTTP client and of the disk
        raise UserError(
            f"styles in words need the text encoder {REPOSITORY} (24 MB), which could not be downloaded from "
            "huggingface.co; connect once and try again. The built-in presets work without it"
        ) from error


class TextEncoder:
    def __init__(self) -> None:
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(_fetch("tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(LONGEST_PROMPT)
        self._tokenizer = tokenizer.compile()
        graph = _fetch("onnx/model_quantized.onnx")
        self._session = onnxruntime.InferenceSession(graph, session_options(), ["CPUExecutionProvider"])

    def __call__(self, text: str) -> Array:
        """The mean of the token vectors, at unit length."""
        ids = np.array([self._tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int64)
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        pooled = self._session.run(None, feeds)[0][0].mean(0)
        return np.asarray(pooled / np.linalg.norm(pooled))


@cache
def text_encoder() -> TextEncoder:
    return TextEncoder()


def known_words() -> list[str]:
    """The encoder's whole words, the commonest first."""
    tokens = json.loads(Path(_fetch("tokenizer.json")).read_bytes())["model"]["vocab"]
    return [token for token in tokens if re.fullmatch("[a-z]{2,}", token)]
