"""Agents whose codes we wrote."""
