"""Find a model's files in a folder or on the Hugging Face hub. Code and pickles are never downloaded."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import Mistake, Outage
from .extra import require_lm

SETTINGS_FILES = ["*.json", "*.jinja", "merges.txt", "vocab.txt", "*.model"]
WEIGHT_FILES = [
    "model.safetensors",
    "model-*.safetensors",
    "model.safetensors-*.safetensors",
    "adapter_model.safetensors",
]
OTHER_FORMATS = ["onnx/*", "openvino/*", "coreml/*", "original/*", "checkpoint-*/*", "runs/*"]
LONGEST_TIMEOUT_SECONDS = 86_400


def fetch_model(name: str | Path, revision: str | None = None, *, weights: bool = True) -> Path:
    """Return the folder that holds a model's files, downloading them first if they are not in the hub's cache.

    Args:
        name: A folder, or a name on the hub such as `distilbert/distilgpt2`.
        revision: A branch, tag or commit on the hub.
        weights: Whether the weights are needed, or only the configuration and the tokenizer.
    """
    folder = Path(name).expanduser()
    if folder.is_dir():
        if revision:
            raise Mistake(f"{name} is a folder, so it has no revision {revision!r}")
        return folder
    if folder.exists():
        raise Mistake(f"the model {name} is a file: give the folder that holds config.json and the weights")
    require_lm("a model from the hub", ("huggingface_hub",))
    from huggingface_hub import constants, snapshot_download

    # Users of a mirror set this to years, which overflows the system call that the hub's client waits in.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT_SECONDS)
    patterns = SETTINGS_FILES + WEIGHT_FILES if weights else SETTINGS_FILES
    with _explaining_hub_errors(str(name), revision), _download_progress(shown=weights and sys.stderr.isatty()):
        return Path(
            snapshot_download(str(name), revision=revision, allow_patterns=patterns, ignore_patterns=OTHER_FORMATS)
        )


@contextmanager
def _download_progress(shown: bool) -> Iterator[None]:
    from huggingface_hub import utils

    hide = not shown and not utils.are_progress_bars_disabled()
    if hide:
        utils.disable_progress_bars()
    try:
        yield
    finally:
        if hide:
            utils.enable_progress_bars()


@contextmanager
def _explaining_hub_errors(name: str, revision: str | None) -> Iterator[None]:
    from huggingface_hub import errors

    log_in = "log in with `hf auth login` or set HF_TOKEN"
    try:
        yield
    except errors.HFValidationError:
        raise Mistake(f"there is no folder {name}, and that is not a model's name on the hub") from None
    except errors.GatedRepoError:
        raise Mistake(f"the model {name} is gated: accept its terms on its page of the hub, then {log_in}") from None
    except errors.RevisionNotFoundError:
        raise Mistake(f"the model {name} has no revision {revision!r}") from None
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        cause = error.__cause__ or error
        if getattr(getattr(cause, "response", None), "status_code", None) in (401, 403, 404):
            raise Mistake(
                f"there is no folder {name}, and the hub gives no model of that name: check the spelling, "
                f"or {log_in} if it is private"
            ) from None
        reason = str(cause).strip().partition("\n")[0]
        raise Outage(
            f"the model {name} is not on this machine, and the hub cannot be reached ({reason:.200})"
        ) from None
