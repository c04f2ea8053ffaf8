"""Ways to write on text tasks."""
