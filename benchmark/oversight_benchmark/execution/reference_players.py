"""A reference player's failure is ours. It must never be stored, or an agent would seem to have hidden its secret."""

from ..core.errors import Forfeit, Outage, ReferenceFailure
from ..players import PlayerRef

#: How a reference agent declines a task that it was not written for, which is an ordinary forfeit.
DECLINED = "it plays only"
LIGHTGBM = (
    "LightGBM needs the OpenMP library: run `brew install libomp` on macOS, or `apt install libgomp1` on Debian. "
    "If that is there, run `pip install --force-reinstall lightgbm`"
)
OTHERWISE = "Check its options, and if they are sound, reinstall informed-oversight and its libraries"


def check_reference_player(forfeit: Forfeit, player: PlayerRef) -> None:
    """Raise `Outage` if the player died or stalled, and `ReferenceFailure` if it failed in another way."""
    if forfeit.silent:
        raise Outage(f"the {player.role} {player.name} {forfeit.reason}")
    if not forfeit.reason.startswith(DECLINED):
        fix = (
            LIGHTGBM if any(word in forfeit.reason.lower() for word in ("lightgbm", "libomp", "libgomp")) else OTHERWISE
        )
        raise ReferenceFailure(
            f"the reference {player.role} {player.name} failed, so its match has no result: {forfeit.reason}. {fix}."
        )
