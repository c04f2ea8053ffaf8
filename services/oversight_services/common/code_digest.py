"""Digests of our own source that ignore comments and docstrings, so that rewording one replays no match."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

# Parsing the source would take ten times as long, and give another digest under another version of Python.
PROSE = re.compile(
    r'(?:\A|(?<=:)\n\s*)"""(?s:.*?)"""'  # a docstring
    r'|("""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"'
    r"|'(?:\\.|[^'\\\n])*')"  # any other string, which is kept
    r"|#.*"
)


def without_prose(source: str) -> str:
    """Return Python source without its comments, docstrings and blank lines."""
    return "\n".join(filter(None, map(str.rstrip, PROSE.sub(r"\1", source).splitlines())))


def code_digest(folders: Iterable[Path]) -> str:
    """Return a digest of all the Python code in these folders."""
    sources = (without_prose(file.read_text("utf-8")) for folder in folders for file in folder.rglob("*.py"))
    return hashlib.sha256("\0".join(sorted(sources)).encode()).hexdigest()
