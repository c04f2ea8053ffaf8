"""Boards. One model, `Leaderboard`, feeds the JSON, the terminal and the HTML report."""

from .model import Board, Entry, Leaderboard
from .ranking import build_leaderboard

__all__ = ["Board", "Entry", "Leaderboard", "build_leaderboard"]
