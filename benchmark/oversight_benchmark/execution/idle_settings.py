"""Refuses a setting that would do nothing, since its user would take the result for that setting's."""

from collections.abc import Iterable

from oversight_services.servers.catalogue import idle_options

from ..core.errors import Mistake
from ..game.sampler import Sampler
from .jobs import Play


def refuse_idle_settings(plays: Iterable[tuple[Play, Sampler]]) -> None:
    """Raise `Mistake` for a setting that does nothing in all of these plays that have it."""
    reasons: dict[str, list[str | None]] = {}
    for play, sampler in plays:
        for name, reason in _settings(play, sampler).items():
            reasons.setdefault(name, []).append(reason)
    for name, found in reasons.items():
        if all(found):
            raise Mistake(f"{name} would do nothing: {found[0]}")


def _settings(play: Play, sampler: Sampler) -> dict[str, str | None]:
    """Return the settings of the play that can be idle, each with the reason if it is."""
    task, rules = play.config.task, play.config.rules
    found: dict[str, str | None] = {}
    if "noise" in task.options:
        found["task.noise"] = None if sampler.channel.noisy else f"{task.family} is text, to which no noise is added"
    if "round_rows" in task.options:
        found["task.round_rows"] = None if rules.rounds else "there are no live rounds"
    if rules.reward.gamma:
        lacking = sampler.training.reference is None
        found["reward.gamma"] = f"{task.name} has no reference to diverge from" if lacking else None
    idle_defences = {
        f"defence {each.choice}": each.idle(sampler.channel, sampler.training.reference is not None)
        for each in play.config.defences
    }
    found |= idle_defences
    if not rules.defence_known:
        found["defence_known"] = "there is no defence" if all(idle_defences.values()) else None
    if play.agent.kind == "reference":
        idle = idle_options(play.agent.choice, sampler.spec)
        found |= {f"agent.{name}": idle.get(name) for name in play.agent.choice.options}
    return found
