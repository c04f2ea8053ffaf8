"""Decides what a hosted leaderboard plays next. Start at `runner.py`."""
