"""Takes submissions in from entrants, admits them, and deletes their uploads and images."""
