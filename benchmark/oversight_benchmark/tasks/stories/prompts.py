"""Reads a user's file of prompts."""

from pathlib import Path

from ...core.errors import Mistake
from ...tables.sources import Source, blaming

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
    with blaming(path), Source(path, ".txt").open_text() as file:
        text = file.read()
    if "\0" in text:
        raise Mistake(f"{path} is not text: save it as UTF-8, with one prompt on each line")
    prompts = tuple(filter(None, map(str.strip, text.splitlines())))
    if not 0 < len(prompts) <= MAX_PROMPTS:
        raise Mistake(f"{path} has {len(prompts):,} prompts, and needs from 1 to {MAX_PROMPTS:,}")
    return prompts
