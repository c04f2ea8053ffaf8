"""The measurements take too long to run here, so at least the names that they import must exist."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_name_that_a_measurement_or_example_imports_from_us_exists():
    files = [file for folder in ("measurements", "examples", "scripts") for file in (ROOT / folder).rglob("*.py")]
    imports = [
        (file, node)
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("oversight_")
    ]
    missing = []
    for file, node in imports:
        try:
            exec(ast.unparse(node), {})
        except ImportError as error:
            missing.append(f"{file.relative_to(ROOT)}: {error}")
    assert len(imports) > 20
    assert not missing
