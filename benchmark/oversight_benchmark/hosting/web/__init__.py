"""A hosted leaderboard's pages and JSON.

This service holds no secret. It shows the files that the runner publishes (`snapshots`, `pages`), and passes
entrants' requests on to the runner (`relay`).
"""

from .app import serve_web, web_app, web_server

__all__ = ["serve_web", "web_app", "web_server"]
