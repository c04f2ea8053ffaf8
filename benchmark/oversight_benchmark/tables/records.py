"""Formats whose values have types of their own: JSON, JSON Lines, Parquet and Arrow."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import Mistake
from .limits import check_size
from .sources import Source

if TYPE_CHECKING:
    import pyarrow

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
PARQUET_SUFFIXES = (".parquet", ".pq")
ARROW_SUFFIXES = (*PARQUET_SUFFIXES, ".arrow", ".feather")


def read_json(source: Source) -> dict[str, list[Any]]:
    """Read records, or a table in any layout of pandas's `to_json`, as columns. A record that lacks a key gets None."""
    with source.open_text() as file:
        text = file.read()
    records, decoder, position = [], json.JSONDecoder(), 0
    try:
        while (position := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
            record, position = decoder.raw_decode(text, position)
            records.append(record)
    except json.JSONDecodeError as error:
        raise Mistake(f"line {error.lineno:,} is not valid JSON ({error.msg})") from None
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    elif len(records) == 1 and isinstance(records[0], dict):
        records = _records_in(records[0], source.suffix)
    if not records:
        raise Mistake("it is empty")
    records = [record if isinstance(record, dict) else {"value": record} for record in records]
    names = dict.fromkeys(name for record in records for name in record)
    check_size(len(records), len(names))
    return {name: [record.get(name) for record in records] for name in names}


def _records_in(whole: dict[str, Any], suffix: str) -> list[Any]:
    """Return the records of a file's only object, which is a table or else a single record."""
    if all(isinstance(whole.get(key), list) for key in ("columns", "data")):
        return [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in whole["data"]]
    if whole.keys() == {"schema", "data"}:
        index = ["index"] if whole["schema"].get("primaryKey") == ["index"] else []
        return [{name: value for name, value in row.items() if name not in index} for row in whole["data"]]
    parts = list(whole.values())
    if all(isinstance(part, dict) for part in parts):
        inner = dict.fromkeys(key for part in parts for key in part)
        if all(map(str.isdigit, whole)) and not all(map(str.isdigit, inner)):
            return parts
        check_size(len(inner), len(whole))
        return [{name: column.get(key) for name, column in whole.items()} for key in inner]
    lists = suffix == ".json" and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    # Lists that hold nothing but objects are one record's, such as its messages.
    if lists and not all(isinstance(item, dict) for part in parts for item in part):
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    return [whole]


def read_arrow(source: Source) -> "pyarrow.Table":
    """Read a Parquet or Arrow file, or a folder of them. A subfolder named like `sex=f` adds a column."""
    import pyarrow
    import pyarrow.parquet

    if isinstance(source.content, Path) and source.content.is_dir():
        return _read_folder(source.content, source.suffix)
    with source.open() as file:
        if source.suffix in PARQUET_SUFFIXES:
            parquet = pyarrow.parquet.ParquetFile(file)
            check_size(parquet.metadata.num_rows, parquet.metadata.num_columns)
            return parquet.read()
        # Hugging Face's datasets saves Arrow's stream format under the same ending as its file format.
        is_stream = file.read(6) != b"ARROW1"
        file.seek(0)
        return (pyarrow.ipc.open_stream if is_stream else pyarrow.ipc.open_file)(file).read_all()


def _read_folder(folder: Path, suffix: str) -> "pyarrow.Table":
    from urllib.parse import unquote

    import pyarrow

    parts = []
    for path in sorted(folder.rglob("*")):
        steps = path.relative_to(folder).parts
        ours = path.suffix.lower() in (PARQUET_SUFFIXES if suffix in PARQUET_SUFFIXES else (suffix,))
        if ours and path.is_file() and not any(step.startswith((".", "_")) for step in steps):
            part = read_arrow(Source(path, suffix))
            for name, _, value in (step.partition("=") for step in steps[:-1] if "=" in step):
                if name not in part.column_names:
                    text = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                    part = part.append_column(name, pyarrow.repeat(text, len(part)))
            parts.append(part)
    if not parts:
        raise Mistake("it is a folder with no Parquet or Arrow files")
    return pyarrow.concat_tables(parts, promote_options="permissive")
