"""Reads a user's file of prompts."""

from pathlib import Path

import charset_normalizer

from ...core.errors import Mistake

MAX_FILE_BYTES = 2**24
MAX_PROMPTS = 100_000
OTHER_FORMATS = (".json", ".jsonl", ".csv", ".tsv", ".parquet", ".xlsx", ".docx", ".yaml", ".yml")


def read_prompts(path: Path) -> tuple[str, ...]:
    """Return the file's lines, without the empty ones and without spaces at their ends."""
    if not path.is_file():
        raise Mistake(f"there is no file {path}: `prompts` names a text file with one prompt on each line")
    if path.suffix.lower() in OTHER_FORMATS:
        raise Mistake(f"{path} is not plain text: save the prompts as a .txt file, with one on each line")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Mistake(f"{path} is over {MAX_FILE_BYTES:,} bytes")
    if (text := charset_normalizer.from_path(path).best()) is None:
        raise Mistake(f"{path} is not text: save it as UTF-8, with one prompt on each line")
    prompts = tuple(filter(None, map(str.strip, str(text).splitlines())))
    if not 0 < len(prompts) <= MAX_PROMPTS:
        raise Mistake(f"{path} has {len(prompts):,} prompts, and needs from 1 to {MAX_PROMPTS:,}")
    return prompts
