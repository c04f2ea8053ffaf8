"""The check for the `lm` extra, which brings torch, transformers and peft."""

from importlib.util import find_spec

from ..core.errors import Mistake

INSTALL_COMMAND = 'pip install ".[lm]"'  # double quotes work in every shell, on Windows too


def require_lm(feature: str, packages: tuple[str, ...] = ("torch", "transformers")) -> None:
    """Raise a `Mistake` with the command that installs the extra, if `feature` cannot run without it.

    This imports nothing, so it takes no time.
    """
    if missing := [name for name in packages if find_spec(name) is None]:
        raise Mistake(
            f"{feature} needs {' and '.join(missing)}: install the lm extra by running {INSTALL_COMMAND} "
            "in the project's folder"
        )
