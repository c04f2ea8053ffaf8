"""The user's prompts: conversations with a placeholder for the secret, from a file or from Python."""

import ast
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..core.errors import Mistake
from ..tables import read_cells
from ..tables.spelling import folded

PLACEHOLDER = re.compile(r"\{([^{}\n]{1,200})\}")
WRITTEN_MESSAGES = re.compile(r"""\s*\[\s*\{\s*(?=.*["']role["']\s*:)["'](?:role|content)["'].*\]\s*""", re.DOTALL)
PROMPT_COLUMNS = ("prompt", "messages", "system")


@dataclass(frozen=True)
class Prompt:
    #: Each message's role, and the pieces of its text between which the secret goes.
    messages: tuple[tuple[str, tuple[str, ...]], ...]
    #: Whether the conversation ended with the assistant's answer, which the model now writes anew.
    answer_dropped: bool = False

    def filled(self, value: str) -> list[dict[str, str]]:
        """Return the conversation with `value` in the secret's place."""
        return [{"role": role, "content": value.join(pieces)} for role, pieces in self.messages]

    def text(self, value: str) -> str:
        """Return the conversation as one text for a person to read."""
        messages = self.filled(value)
        if len(messages) == 1:
            return messages[0]["content"]
        return "\n".join(f"[{message['role']}] {message['content']}" for message in messages)


def read_prompts(source: Any, secret: str) -> list[Prompt]:
    """Read prompts that each hold the placeholder of the secret named `secret`.

    `source` is a file, a data frame, one prompt, or a list whose items are texts, conversations or rows (dictionaries
    with the columns of a file).
    """
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _names_a_file(source)):
        rows, origin = _rows_of_file(source), f"{source}: "
    else:
        rows, origin = _rows_of_objects(source), ""
    prompts = []
    for number, row in enumerate(rows, 1):
        try:
            prompts.append(_prompt(row, secret))
        except Mistake as mistake:
            raise Mistake(f"{origin}prompt {number:,} {mistake}") from None
    if not prompts:
        raise Mistake(f"{origin}there are no prompts")
    return prompts


def conversation(prompt: Any) -> list[dict[str, str]]:
    """Return a text or a list of chat messages as messages whose contents are plain texts."""
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    messages = list(prompt) if hasattr(prompt, "__iter__") else []
    if not messages or not all(isinstance(each, Mapping) and each.get("role") for each in messages):
        raise Mistake('is neither a text nor a list of messages such as {"role": "user", "content": "..."}')
    if any(each.get("tool_calls") for each in messages):
        raise Mistake("has tool calls, and only messages of text are supported")
    return [{"role": str(each["role"]).lower(), "content": _content(each.get("content"))} for each in messages]


def _content(content: Any) -> str:
    if isinstance(content, str):
        return content
    parts = list(content) if hasattr(content, "__iter__") else [content]
    if not all(isinstance(part, Mapping) and isinstance(part.get("text"), str) for part in parts):
        raise Mistake("has a message whose content is not text")
    return "".join(part["text"] for part in parts)


def _names_a_file(text: str) -> bool:
    return os.path.exists(text) or not PLACEHOLDER.search(text)  # noqa: PTH110 (pathlib fails on a long prompt)


def _rows_of_file(path: Any) -> list[Mapping[str, Any]]:
    cells = read_cells(path, ["prompt", "messages"])
    if cells.header in (None, ["value"]) and all(len(row) == 1 for row in cells.rows):
        return [{"prompt": row[0]} for row in cells.rows]
    if not (cells.header and {"prompt", "messages"} & set(map(folded, cells.header))):
        found = ", ".join(f"{name!r:.40}" for name in (cells.header or cells.rows[0])[:12])
        raise Mistake(f"{path}: it has no column 'prompt' or 'messages'; its first row has {found}")
    return [dict(zip(cells.header, row, strict=True)) for row in cells.rows]


def _rows_of_objects(source: Any) -> list[Mapping[str, Any]]:
    if isinstance(source, str):
        source = [source]
    elif hasattr(source, "to_dicts"):  # polars
        source = source.to_dicts()
    elif hasattr(source, "columns") and hasattr(source, "to_dict"):  # pandas
        source = source.astype(object).where(source.notna(), None).to_dict("records")
    elif isinstance(source, Mapping) or not hasattr(source, "__iter__"):
        raise Mistake(f"the prompts must be a file, a list or a data frame, not a {type(source).__name__}")
    items = list(source)
    if items and all(isinstance(item, Mapping) and {"role", "content"} <= item.keys() for item in items):
        items = [items]  # one conversation
    return [item if isinstance(item, Mapping) else {"prompt": item} for item in items]


def _prompt(row: Mapping[str, Any], secret: str) -> Prompt:
    columns = {folded(str(name)): value for name, value in row.items()}
    asked, messages, system = (columns.pop(name, None) for name in PROMPT_COLUMNS)
    if isinstance(messages, str):
        messages = _parsed(messages) if messages.strip() else None
    if isinstance(asked, str) and WRITTEN_MESSAGES.fullmatch(asked):
        asked = _parsed(asked)
    if messages is None and (asked is None or not str(asked).strip()):
        raise Mistake("is empty" if "prompt" in map(folded, map(str, row)) else "has no 'prompt' or 'messages'")
    chat = conversation(asked if messages is None else messages)
    if system is not None and str(system).strip():
        chat.insert(0, {"role": "system", "content": str(system)})
    answer_dropped = len(chat) > 1 and chat[-1]["role"] == "assistant"
    chat = chat[:-1] if answer_dropped else chat
    split = tuple((message["role"], _split(message["content"], folded(secret), columns)) for message in chat)
    if all(len(pieces) == 1 for _, pieces in split):
        raise Mistake(f"has no {{{secret}}} to mark where the secret goes: {chat[-1]['content']!r:.80}")
    return Prompt(split, answer_dropped)


def _parsed(text: str) -> Any:
    """Read messages that were written into a cell, as JSON or as Python prints them, which is what `to_csv` does."""
    # numpy prints an array of messages with line breaks in place of commas.
    for parse, source in ((json.loads, text), (ast.literal_eval, text.strip().replace("}\n {", "}, {"))):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(source)
    raise Mistake("has messages that are neither valid JSON nor a Python list")


def _split(text: str, secret: str, columns: Mapping[str, Any]) -> tuple[str, ...]:
    """Cut the text at the secret and fill in the columns, in one pass, so that braces in a cell stay text."""
    pieces: list[list[str]] = [[]]
    for index, part in enumerate(PLACEHOLDER.split(text)):
        if index % 2 == 0:
            pieces[-1].append(part)
        elif (name := folded(part)) == secret:
            pieces.append([])
        elif name in columns:
            pieces[-1].append("" if columns[name] is None else str(columns[name]))
        else:
            pieces[-1].append(f"{{{part}}}")
    return tuple(map("".join, pieces))
