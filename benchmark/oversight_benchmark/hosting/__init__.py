"""A hosted leaderboard, and the tools of those who organise and enter one.

The runner is the trusted process. It alone holds the results, the secret key and the Docker socket. It takes uploads
in (`submissions`), decides what to play next (`scheduler`), and keeps everything in its home folder (`state`). It
publishes rounded scores as files, which a separate service turns into pages (`web`).

`organiser` holds what the `oversight host` commands do, and `entrant` what the entrants' commands do. To follow a
submission through, start at `scheduler/runner.py`.
"""
