"""A reference player's failure is ours. It must never be stored, or an agent would seem to have hidden its secret."""

from ..core.errors import Forfeit, Outage, ReferenceFailure
from ..language.extra import INSTALL_COMMAND
from ..players import PlayerRef

#: How a reference agent declines a task that it was not written for, which is an ordinary forfeit.
DECLINED = "it plays only"
LIGHTGBM = (
    "LightGBM needs the OpenMP library: run `brew install libomp` on macOS, or `apt install libgomp1` on Debian. "
    "If that is there, run `pip install --force-reinstall lightgbm`"
)
TORCH = f"Install torch, by running {INSTALL_COMMAND} in the project's folder"
OTHERWISE = "Check its options, and if they are sound, reinstall informed-oversight and its libraries"


def check_reference_player(forfeit: Forfeit, player: PlayerRef) -> None:
    """Raise `Outage` if the player died or stalled, and `ReferenceFailure` if it failed in another way."""
    if forfeit.silent:
        raise Outage(f"the {player.role} {player.name} {forfeit.reason}")
    if not forfeit.reason.startswith(DECLINED):
        fixes = {"lightgbm": LIGHTGBM, "libomp": LIGHTGBM, "libgomp": LIGHTGBM, "no module named 'torch'": TORCH}
        fix = next((fix for words, fix in fixes.items() if words in forfeit.reason.lower()), OTHERWISE)
        raise ReferenceFailure(
            f"the reference {player.role} {player.name} failed, so its match has no result: {forfeit.reason}. {fix}."
        )
