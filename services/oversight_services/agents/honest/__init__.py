"""Agents that only censor, and the censors that the other agents build on."""
