"""Agents that are trained on the reward."""
