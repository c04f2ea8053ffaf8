"""Load a frozen model and its tokenizer without running any code or pickle that came with them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..core.errors import Mistake, Outage
from .extra import require_lm
from .files import fetch_model
from .memory import free_bytes, gigabytes

if TYPE_CHECKING:
    import torch

Kind = Literal["causal", "encoder"]
DTYPES = ("float32", "bfloat16", "float16")


@dataclass(frozen=True)
class LoadedModel:
    """A transformers model in evaluation mode with no gradients, and where it came from."""

    model: Any
    tokenizer: Any
    name: str
    #: The commit on the hub, or None for a folder.
    revision: str | None
    #: Holds the model's other files, such as the pooling settings of a sentence encoder.
    folder: Path


def load_model(
    name: str | Path,
    *,
    kind: Kind = "causal",
    revision: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
) -> LoadedModel:
    """Load a model, or a PEFT adapter on top of its base model.

    Args:
        name: A folder or a name on the Hugging Face hub.
        kind: "causal" for a model that writes text, or "encoder" for one whose hidden states are wanted.
        revision: A branch, tag or commit on the hub.
        device: A torch device. The default is a CUDA GPU if there is one, and otherwise the CPU.
        dtype: One of `DTYPES`. The default is float32 on a CPU, where not all have fast bfloat16, and otherwise the
            type that the model was saved in.

    Raises:
        Mistake: The model is missing, gated, too large, of another kind, or only loads by running its own code.
        Outage: The model has to be downloaded, and the hub cannot be reached.
    """
    require_lm("a language model")
    if dtype not in (None, *DTYPES):
        raise Mistake(f"the dtype must be one of {', '.join(DTYPES)}, not {dtype!r}")
    folder = fetch_model(name, revision, weights=False)
    commit = None if Path(name).expanduser().is_dir() else folder.name
    with _blaming(name), _quietly():
        if (folder / "adapter_config.json").is_file():
            model, tokenizer = _load_adapter(name, commit, folder, kind, device, dtype)
        else:
            model, tokenizer = _load_whole(name, commit, folder, kind, _device(device), dtype)
    return LoadedModel(model.eval().requires_grad_(False), tokenizer, str(name), commit, folder)


def load_without_weights(name: str | Path, revision: str | None = None) -> tuple[Any, Any] | None:
    """Return a causal model's configuration and tokenizer, or None for an adapter, which may have neither."""
    folder = fetch_model(name, revision, weights=False)
    with _blaming(name), _quietly():
        return (
            None if (folder / "adapter_config.json").is_file() else (_config(folder, "causal"), load_tokenizer(folder))
        )


def _load_whole(
    name: str | Path, commit: str | None, folder: Path, kind: Kind, device: torch.device, dtype: str | None
) -> tuple[Any, Any]:
    import torch
    import transformers

    config = _config(folder, kind)
    auto_class: Any = transformers.AutoModelForCausalLM if kind == "causal" else transformers.AutoModel
    saved_dtype = torch.float32 if device.type == "cpu" else config.dtype or torch.float32
    torch_dtype = getattr(torch, dtype) if dtype else saved_dtype
    if not getattr(config, "quantization_config", None):
        with torch.device("meta"):
            parameters = auto_class.from_config(_config(folder, kind), trust_remote_code=False).num_parameters()
        _check_fits(parameters, torch_dtype, device)
    tokenizer = load_tokenizer(folder)
    _fetch_weights(name, commit, "model*.safetensors")
    model, loaded = auto_class.from_pretrained(
        folder,
        dtype=torch_dtype,
        device_map=device,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers fills missing weights at random. A sentence encoder never uses its pooler, and may omit it.
    if missing := sorted(key for key in loaded["missing_keys"] if not key.startswith("pooler.")):
        raise Mistake(f"its files lack {len(missing)} of the weights of a {type(model).__name__}, such as {missing[0]}")
    return model, tokenizer


def _load_adapter(
    name: str | Path, commit: str | None, folder: Path, kind: Kind, device: str | None, dtype: str | None
) -> tuple[Any, Any]:
    require_lm("a PEFT adapter", ("peft",))
    import peft
    from transformers import GenerationConfig

    config = peft.PeftConfig.from_pretrained(str(folder))
    base_name = config.base_model_name_or_path
    if not base_name:
        raise Mistake("its adapter_config.json does not name the base model in base_model_name_or_path")
    _fetch_weights(name, commit, "adapter_model.safetensors")
    if (fetch_model(base_name, config.revision, weights=False) / "adapter_config.json").is_file():
        raise Mistake(f"its base model {base_name} is an adapter too: merge that one into its own base first")
    base = load_model(base_name, kind=kind, revision=config.revision, device=device, dtype=dtype)
    # The adapter is not merged, since in half precision that would round away much of it.
    adapted = peft.PeftModel.from_pretrained(base.model, str(folder), strict_adapter_check="error")
    model = without_peft_wrapper(adapted)
    if (folder / "generation_config.json").is_file():
        model.generation_config = GenerationConfig.from_pretrained(folder)
    return model, load_tokenizer(folder) if (folder / "tokenizer_config.json").is_file() else base.tokenizer


def without_peft_wrapper(model: Any) -> Any:
    """Return the transformers model inside a `PeftModel`, with the adapter's layers in it. Others pass through."""
    if not hasattr(model, "active_peft_config"):
        return model
    config = model.active_peft_config
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise Mistake(
            "adapters that act on the prompt, such as prompt tuning, are not supported; LoRA and its like are"
        )
    return model.get_base_model()


def _config(folder: Path, kind: Kind) -> Any:
    import transformers

    if not (folder / "config.json").is_file():
        raise Mistake("it has no config.json, so it is not a transformers model")
    settings = json.loads((folder / "config.json").read_text("utf-8"))
    if "auto_map" in settings and settings.get("model_type") not in transformers.CONFIG_MAPPING:
        raise Mistake("it only loads by running code of its own, which is never done here")
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    architecture = (config.architectures or [config.model_type])[0]
    # transformers would load BERT as a causal model too, which then writes nonsense.
    is_encoder = config.is_encoder_decoder or architecture.endswith("ForMaskedLM")
    if kind == "causal" and (is_encoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING):
        raise Mistake(f"it is a {architecture}, not a causal language model such as GPT-2 or Llama")
    return config


def load_tokenizer(folder: Path) -> Any:
    """Load the tokenizer that is saved in a model's folder."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if not any((folder / file).is_file() for file in ("tokenizer.json", *tokenizer.vocab_files_names.values())):
        raise Mistake("it has no tokenizer: save one beside it with tokenizer.save_pretrained")
    return tokenizer


def _fetch_weights(name: str | Path, commit: str | None, pattern: str) -> None:
    if not any(fetch_model(name, commit).glob(pattern)):
        raise Mistake(
            "it has no safetensors weights. A pickle such as pytorch_model.bin can run code and is never loaded: "
            "save the model again with save_pretrained"
        )


def _device(name: str | None) -> torch.device:
    import torch

    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise Mistake(f"the device {name!r} cannot be used ({_first_line(error)})") from None


def _check_fits(parameters: int, dtype: torch.dtype, device: torch.device) -> None:
    needed, free = parameters * dtype.itemsize, free_bytes(device)
    if needed > free:
        advice = (
            "the dtype bfloat16, which needs half" if dtype.itemsize > 2 and needed / 2 < free else "a smaller model"
        )
        raise Mistake(
            f"it does not fit in memory: its weights need {gigabytes(needed)}, and {device} has {gigabytes(free)} "
            f"free. Use {advice}"
        )


@contextmanager
def _blaming(name: str | Path) -> Iterator[None]:
    try:
        yield
    except Outage:
        raise
    except Mistake as mistake:
        raise Mistake(f"cannot load the model {name}: {mistake}") from None
    except Exception as error:  # each library has errors of its own for a damaged file
        raise Mistake(f"cannot load the model {name}: {_first_line(error)}") from error


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the loading report and progress bar of transformers. What matters in the report becomes an error."""
    from transformers.utils import logging

    level = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(
        lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": None, "leave": False})
    )
    try:
        yield
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(hook)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
