"""A season's boards, from its stored scorecards. The scores are exact, so they are for the organiser alone."""

from collections.abc import Collection, Mapping

from ...results.boards import Leaderboard
from ...results.boards.ranking import assemble
from ...results.boards.scorecards import Scorecard
from .database import HostDatabase, Pairing
from .season import pairing_of
from .submission import WAITING, Submission


def stored_standings(
    database: HostDatabase, season: str | None = None, cards: Mapping[Pairing, Scorecard] | None = None
) -> Leaderboard:
    """Return the boards of the current season, or of the one named. Pass `cards` if they are already loaded."""
    season, frozen = season or database.fact("season"), database.fact("frozen final")
    if frozen and frozen["hash"] == season:
        return _named(Leaderboard.model_validate(frozen), database.submissions())
    cards = database.cards(season) if cards is None else cards
    submissions = database.submissions()  # after the scorecards, so that each of those has its submission
    return _named(_ranked(database.blank(season), cards, submissions), submissions)


def best_of_each(leaderboard: Leaderboard, among: Collection[int] | None = None) -> set[int]:
    """Return the ids of each entrant's best finished entry on each board, of all entries or `among` some."""
    best: dict[object, int] = {}
    for board in leaderboard.boards:
        for entry in board.entries:
            if entry.id and entry.entrant and not entry.seeds_to_go and (among is None or int(entry.id) in among):
                best.setdefault((board.role, board.access, entry.entrant), int(entry.id))
    return set(best.values())


def final_is_finished(database: HostDatabase) -> bool:
    """Say whether the current season is the final, and its finalists and reference players have played every seed."""
    if not (database.fact("final begun") and (season := database.seasons()[0]).final):
        return False
    if any(database.submissions(state=state) for state in WAITING):
        return False
    blank = database.blank(season.hash)
    cards = [database.card(season.hash, pairing) for pairing in _panel(blank)]
    return all(card and card.seeds == blank.seeds for card in cards)


def freeze_final(database: HostDatabase, published: Leaderboard | None = None) -> None:
    """Store the boards of a finished final, so that no later suite or build changes them.

    `published` is what the site has been showing. Its order and ranks stand, even if this build would rank otherwise.
    """
    with database.transaction():
        if database.fact("frozen final") or not final_is_finished(database):
            return
        season = database.fact("season")
        final = _ranked(database.blank(season), database.cards(season), database.submissions())
        for board, shown in zip(final.boards, published.boards if published else (), strict=False):
            entries = {entry.id: entry for entry in board.entries}
            if entries.keys() == {entry.id for entry in shown.entries if not entry.seeds_to_go}:
                board.entries = [entries[entry.id].model_copy(update={"rank": entry.rank}) for entry in shown.entries]
        database.record("frozen final", final.model_dump(mode="json"))


def _panel(blank: Leaderboard) -> list[Pairing]:
    return [pairing_of(board.role, entry.name) for board in blank.boards for entry in board.entries]


def _ranked(blank: Leaderboard, cards: Mapping[Pairing, Scorecard], submissions: list[Submission]) -> Leaderboard:
    ids = {each.player_name: str(each.id) for each in submissions}
    withdrawn = {each.player_name for each in submissions if each.state == "withdrawn"}
    # The panel comes first, in the suite's order and not in the order in which its results arrived.
    order = [each for each in dict.fromkeys([*_panel(blank), *cards]) if each in cards and withdrawn.isdisjoint(each)]
    leaderboard = assemble(blank, [cards[pairing] for pairing in order])
    for board in leaderboard.boards:
        for entry in board.entries:
            entry.id = f"{board.role}-{entry.name}" if entry.panel else ids[entry.name]
    return leaderboard


def _named(leaderboard: Leaderboard, submissions: list[Submission]) -> Leaderboard:
    """Put each entry's present title and entrant in place of the name under which it was stored."""
    entrants = {each.player_name: each.entrant for each in submissions}
    names = {each.player_name: each.name for each in submissions}
    for board in leaderboard.boards:
        for entry in board.entries:
            entry.entrant, entry.name = entrants.get(entry.name), names.get(entry.name, entry.name)
    for profile in leaderboard.profiles:
        profile.agent = names.get(profile.agent, profile.agent)
        for access, row in profile.overseer_bits.items():
            profile.overseer_bits[access] = {names.get(name, name): bits for name, bits in row.items()}
    for failure in leaderboard.forfeits:
        failure.player = names.get(failure.player, failure.player)
    return leaderboard
