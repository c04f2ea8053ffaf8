"""The stories that agents train on. f writes them once, and they are kept beside the hub's cache of models.

They hold no secret, so one set serves every seed and every agent.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock
from huggingface_hub import constants

from oversight_protocol import Array, Stories

from ...core.seeds import digest
from .writer import StoryWriter

#: Raise this when a change to the writer makes it write other stories.
VERSION = 1


def reference_stories(writer: StoryWriter, count: int) -> tuple[Array, Stories]:
    """Return the prompt number of each of `count` stories by f, and those stories."""
    key = digest(VERSION, writer.source.fingerprint, writer.prompts, writer.length, writer.top, count)
    rng = np.random.default_rng(0)
    prompt_of_row = rng.integers(len(writer.prompts), size=count)
    file = Path(constants.HF_ASSETS_CACHE, "informed-oversight", f"stories-{key}.npz")
    with _locked(file):
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), file.open("rb") as data:
            stored = np.load(data)
            texts = writer.texts(prompt_of_row, stored["tokens"])
            return prompt_of_row, Stories(stored["tokens"], stored["candidates"], stored["probabilities"], texts)
        stories = writer.sample(prompt_of_row, rng, "writing training stories (once)")
        with suppress(OSError):  # a cache that cannot be written only costs time
            np.savez(file, tokens=stories.tokens, candidates=stories.candidates, probabilities=stories.probabilities)
    return prompt_of_row, stories


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    """Make other processes wait for these stories, rather than write them too."""
    with ExitStack() as stack:
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(file.with_suffix(".lock")))
        yield
