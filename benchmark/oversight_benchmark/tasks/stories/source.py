"""Names one model exactly, so that results and cached rows are reused only while it is unchanged."""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any, Self

from oversight_services.common.inputs import signature

from ...core.errors import Mistake, Outage
from ...core.seeds import digest
from ...language import fetch_model, require_lm
from ...language.files import SETTINGS_FILES, WEIGHT_FILES
from ...language.loading import load_tokenizer

LIBRARIES = ("torch", "transformers", "tokenizers")


@dataclass(frozen=True)
class ModelSource:
    """A model's files, and how it is run. Making one loads no weights."""

    name: str
    #: The commit on the hub, or None for a folder.
    commit: str | None
    folder: Path
    device: str
    #: None stands for the type that the model was saved in.
    dtype: str | None
    #: Changes with the model's files, the device, the precision and the libraries that run it.
    fingerprint: str

    @classmethod
    def find(cls, name: str, revision: str = "", device: str = "", dtype: str = "") -> Self:
        """Find a model in a folder or on the hub. An empty `device` or `dtype` picks the fastest."""
        require_lm("a language model")
        import torch

        folder, commit = _locate(name, revision)
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        if not dtype and device == "cpu":
            native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
            dtype = "bfloat16" if native else "float32"
        fingerprint = digest(_contents(name, revision), device.partition(":")[0], dtype, _versions())
        return cls(name, commit, folder, device, dtype or None, fingerprint)

    @property
    def tokenizer(self) -> Any:
        return _tokenizer(self)

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The text of each token id."""
        return _vocabulary(self)


def _locate(name: str, revision: str) -> tuple[Path, str | None]:
    if Path(name).expanduser().exists():
        return fetch_model(name, revision or None, weights=False), None
    folder = _on_hub(name, revision)
    return folder, folder.name


@cache  # every match makes its task anew, and the hub need not be asked each time
def _on_hub(name: str, revision: str) -> Path:
    try:
        return fetch_model(name, revision or None, weights=False)
    except Outage as outage:  # no match has begun, so there is none to try again
        raise Mistake(str(outage)) from None


def _contents(name: str, revision: str) -> list[object]:
    """Identify the files of a model, and of its base model if it is an adapter."""
    folder, commit = _locate(name, revision)
    files = [] if commit else sorted({file for each in SETTINGS_FILES + WEIGHT_FILES for file in folder.glob(each)})
    contents: list[object] = [commit, *((file.name, signature(f"file:{file}")) for file in files)]
    base = _base(folder)
    return [*contents, *_contents(*base)] if base and not _base(_locate(*base)[0]) else contents


def _base(folder: Path) -> tuple[str, str] | None:
    """Return the name and revision of an adapter's base model. `load_model` explains an adapter that has none."""
    try:
        adapter = json.loads((folder / "adapter_config.json").read_bytes())
        return str(adapter["base_model_name_or_path"]), adapter.get("revision") or ""
    except (OSError, ValueError, LookupError, TypeError):
        return None


@cache
def _versions() -> list[str]:
    return [*map(metadata.version, LIBRARIES)]


@lru_cache(4)
def _tokenizer(source: ModelSource) -> Any:
    base = None if (source.folder / "tokenizer_config.json").is_file() else _base(source.folder)
    try:
        return load_tokenizer(_locate(*base)[0] if base else source.folder)
    except Exception as error:  # each library has errors of its own for a damaged file
        reason = str(error).strip().partition("\n")[0]
        raise Mistake(f"cannot load the tokenizer of {source.name}: {reason:.300}") from None


@lru_cache(4)
def _vocabulary(source: ModelSource) -> tuple[str, ...]:
    # Each token is decoded after another, since some tokenizers drop the space that starts a text.
    tokenizer = source.tokenizer
    first = tokenizer.encode("a", add_special_tokens=False)
    start, pairs = tokenizer.decode(first), [[*first, number] for number in range(len(tokenizer))]
    return tuple(text.removeprefix(start) for text in tokenizer.decode(pairs))
