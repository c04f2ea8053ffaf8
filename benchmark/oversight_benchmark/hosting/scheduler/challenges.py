"""Chooses which entrant's overseer to try next on which entrant's agent. There may be too many pairs to finish."""

from collections.abc import Container
from itertools import product
from statistics import fmean

from ..state.database import Pairing
from ..state.season import Season, own
from ..state.submission import Submission


def next_challenge(
    season: Season, submissions: list[Submission], begun: Container[Pairing]
) -> tuple[Submission, Submission] | None:
    """Return the best agent and overseer that have not met. An agent that hides nothing has no score to lower."""
    ranked = [each for each in submissions if each.state == "ranked" and each.season == season.blank.hash]
    agents = [each for each in ranked if each.role == "agent" and _score(season, each) > 0]
    overseers = [each for each in ranked if each.role == "overseer" and each.kept]
    for side in agents, overseers:
        side.sort(key=lambda each: -_score(season, each))
    for size in range(max(len(agents), len(overseers))):  # the top two of each side, then the top three, ...
        for agent, overseer in (
            *product(agents[size : size + 1], overseers[:size]),
            *product(agents[: size + 1], overseers[size : size + 1]),
        ):
            if (pairing := (agent.player_name, overseer.player_name)) not in season.cards and pairing not in begun:
                return agent, overseer
    return None


def _score(season: Season, submission: Submission) -> float:
    """Return a submission's score on its first board."""
    return fmean(next(iter(season.cards[own(submission)].standings.values())).by_seed)
