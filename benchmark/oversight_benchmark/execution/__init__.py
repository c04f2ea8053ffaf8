"""Turns matches into jobs, plays those that are missing, and stores their results."""
