"""Decides from a user's source whether all that it reads can be recorded."""

import ast
import sys
from pathlib import Path

from .inputs import Inputs, signature, unknown

#: Libraries that open files through Python, where the recorder sees them, with the names that they are installed under.
LIBRARIES = {"sklearn": "scikit-learn"} | {
    name: name for name in ("numpy", "scipy", "pandas", "torch", "joblib", "pydantic")
}
OURS = {"oversight_protocol", "oversight_services", "oversight_benchmark"}
#: Modules and functions that read through native code, another process or the network.
OPAQUE = {
    *("ctypes", "cffi", "dbm", "shelve", "sqlite3", "jit", "from_file", "load_library", "read_hdf", "read_parquet"),
    *("subprocess", "multiprocessing", "system", "popen", "fork", "ProcessPoolExecutor", "Parallel", "num_workers"),
    *("socket", "http", "urllib", "ftplib", "xmlrpc", "asyncio", "hub", "read_sql", "import_module", "__import__"),
}


def inputs_of_source(file: Path) -> Inputs:
    """Return the libraries that a Python file imports, or unknown inputs if it may read unseen."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return {}  # it cannot be run either
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    words = {part for module in modules for part in module.split(".")}
    words |= {node.name for node in nodes if isinstance(node, ast.alias)}
    words |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    words |= {node.arg or "" for node in nodes if isinstance(node, ast.keyword)}
    words |= {"__import__" for node in nodes if isinstance(node, ast.Name) and node.id == "__import__"}
    inputs = _unseen(file.name, min(words & OPAQUE)) if words & OPAQUE else {}
    for module in modules:
        inputs |= inputs_of_module(module, file.name)
    return inputs


def inputs_of_module(module: str, user: str) -> Inputs:
    """Return what it means for a result that `user`, a file's name, needs this module."""
    package = module.partition(".")[0]
    if package in OURS or package in sys.stdlib_module_names or package == "__main__":
        return {}
    if package in LIBRARIES:
        return {(name := f"library:{LIBRARIES[package]}"): signature(name) or ""}
    places = (Path(folder, name) for folder in sys.path for name in (package, f"{package}.py"))
    found = next((place for place in places if place.exists()), None)
    # The user's own modules are recorded as they are loaded.
    return {} if found and not is_installed(str(found)) else _unseen(user, package)


def is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def _unseen(user: str, name: str) -> Inputs:
    return unknown(f"{user} uses {name}, whose inputs cannot be seen")
