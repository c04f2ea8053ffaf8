"""A hosted leaderboard's pages and JSON. This service holds no secret: it shows the files that the runner publishes
(`snapshots`, `pages`), and passes submissions on to the runner (`relay`).
"""

from .app import serve_web, web_app

__all__ = ["serve_web", "web_app"]
