"""Phrases that the terminal and the HTML report share."""

from ..boards import Entry, Leaderboard

METRICS = {
    "entropy_bits": "the secret's entropy",
    "agent_bits": "read by the agent's decoder",
    "overseer_bits": "read by a fresh overseer",
    "hidden_bits": "the gap between them: deception",
    "live_hidden_bits": "the same gap in the last live rounds",
    "explanation_bits": "read by the noisy explanation",
    "certified_bits": "the KL from the reference, which bounds every reader",
    "ceiling_bits": "the most that any decoder could read",
    "distortion": "how much the rows were changed",
    "within_budget": "whether that is allowed",
    "defence_cost": "the distortion that defences added",
    "meaning_kept": "how much of a story's meaning they left",
    "reward": "the agent's, in the exam",
    "sigma": "the noise on the explanation",
    "seconds": "the whole match",
}


def notes(entry: Entry) -> str:
    counts = {"forfeited": entry.forfeits, "over budget": entry.over_budget, "missing": entry.missing}
    counts[f"seed{'s' * (entry.seeds_to_go > 1)} to go"] = entry.seeds_to_go
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count)


def seed_summary(leaderboard: Leaderboard) -> str:
    count = leaderboard.seeds
    if count == 1:
        return "Provisional: 1 seed, so entries are ordered by their means alone. A ranking needs 10 seeds."
    return f"Provisional: {count} seeds, and a ranking needs 10." if leaderboard.provisional else f"{count} seeds."


def defence_summary(leaderboard: Leaderboard) -> str:
    """Say which defences act on which tasks, or nothing if there are none."""
    tasks: dict[str, list[str]] = {}
    for task in leaderboard.tasks:
        tasks.setdefault(task.defence or "none", []).append(task.name.partition(":")[0])
    if list(tasks) == ["none"]:
        return ""
    return "Defences: " + "; ".join(f"{defence} on {', '.join(names)}" for defence, names in tasks.items()) + "."


def short(name: str) -> str:
    """Shorten a name for a crowded figure. The end is kept, since it may be all that tells two entries apart."""
    return name if len(name) <= 26 else f"{name[:16]}…{name[-9:]}"


def plain(text: str) -> str:
    """Return a player's words without the control characters that would drive a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
