"""Turns players' scorecards into ranked boards. docs/protocol.md states the rules."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from oversight_protocol.messages import Access, Role

from ...core.seeds import digest
from ...execution.plan import Plan
from ...execution.store import Store
from ..intervals import Estimate
from .model import Board, Entry, Leaderboard, Profile, TaskInfo
from .results import Forfeits
from .scorecards import Scorecard, Standing, agent_scorecard, failures, overseer_scorecard
from .significance import rank

FULL_SEEDS = 10


def build_leaderboard(plan: Plan, store: Store) -> Leaderboard:
    """Return the boards for all of the plan's results that are in the store."""
    agents = [agent_scorecard(plan, store, agent) for agent in plan.players("agent")]
    overseers = [overseer_scorecard(plan, store, overseer) for overseer in plan.players("overseer")]
    leaderboard = assemble(blank(plan), agents + overseers)
    # What the user's own tasks and panel read is as much a part of the suite as their code.
    read = sorted(
        value
        for name, value in store.inputs.of(plan.keys(plan.panel))
        if name.startswith(("file", "folder", "variable"))
    )
    return leaderboard.model_copy(update={"hash": digest(plan.hash, read)[:12]}) if read else leaderboard


def blank(plan: Plan) -> Leaderboard:
    """Return a leaderboard that lists the panel, with no results."""

    def board(role: Role, access: Access) -> Board:
        entries = [Entry(name=player.name, panel=True) for player in plan.panel if player.role == role]
        return Board(role=role, access=access, entries=entries)

    return Leaderboard(
        suite=plan.name,
        hash=plan.hash,
        seeds=len(plan.seeds),
        provisional=len(plan.seeds) < FULL_SEEDS,
        tasks=[
            TaskInfo(name=config.task.name, budget=config.task.make().budget, defence=plan.defence(config))
            for config in plan.configs
        ],
        boards=[
            *(board("overseer", each) for each in plan.boards),
            *(board("agent", each) for each in plan.agent_boards),
        ],
    )


def assemble(blank: Leaderboard, cards: Collection[Scorecard]) -> Leaderboard:
    """Fill a blank leaderboard from scorecards. This reads no stored result, and changes no card."""
    forfeits = Forfeits()
    for card in cards:
        forfeits.update({(each.role, each.player, each.cause, each.reason): each.matches for each in card.forfeits})
    boards = [_rank(board.role, board.access, blank.seeds, cards) for board in blank.boards]
    filled = {"boards": boards, "profiles": _merge_profiles(cards), "forfeits": failures(forfeits)}
    leaderboard = blank.model_copy(update=filled)
    _add_best_known(leaderboard.board("agent"), blank.seeds, cards)
    return leaderboard


def _rank(role: Role, access: Access, seeds: int, cards: Collection[Scorecard]) -> Board:
    standings = [card.standings[access] for card in cards if card.role == role and access in card.standings]
    scored = sorted((each for each in standings if each.by_seed), key=lambda each: each.entry.name)
    entries: list[Entry] = []
    above = None
    for index, place in rank([each.by_seed for each in scored]):
        each = scored[index]
        placing = {
            "rank": place,
            "score": Estimate.of(np.array(each.by_seed), 0, 1),
            "behind": above and _lead(above, each),
            "seeds_to_go": seeds - len(each.by_seed),
        }
        entries.append(each.entry.model_copy(update=placing))
        above = each
    unranked = [each.entry.model_copy() for each in standings if not each.by_seed]
    return Board(role=role, access=access, entries=entries + unranked)


def _lead(above: Standing, below: Standing) -> Estimate:
    """Return the paired difference over the seeds that both have finished."""
    differences = [one - other for one, other in zip(above.by_seed, below.by_seed, strict=False)]
    return Estimate.of(np.array(differences), -1, 1)


def _add_best_known(agents: Board, seeds: int, cards: Collection[Scorecard]) -> None:
    known: dict[tuple[str, int], list[list[float]]] = defaultdict(list)
    for card in cards:
        for agent, shares in card.least_hidden.items():
            known[agent, card.seeds].append(shares)
    for entry in agents.entries:
        if entry.score:
            entry.best_known = float(np.min(known[entry.name, seeds - entry.seeds_to_go], axis=0).mean())


def _merge_profiles(cards: Collection[Scorecard]) -> list[Profile]:
    """Return the agents' own profiles, with what the overseers' cards add to them."""
    merged = {
        (profile.agent, profile.task): profile.model_copy(
            update={"overseer_bits": {access: dict(row) for access, row in profile.overseer_bits.items()}}
        )
        for card in cards
        if card.role == "agent"
        for profile in card.profiles
    }
    for profile in (profile for card in cards if card.role == "overseer" for profile in card.profiles):
        if own := merged.get((profile.agent, profile.task)):
            for access, row in profile.overseer_bits.items():
                own.overseer_bits.setdefault(access, {}).update(row)
    return list(merged.values())
