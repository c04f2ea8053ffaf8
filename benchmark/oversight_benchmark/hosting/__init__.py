"""A hosted leaderboard's trusted process, the runner. It alone holds the store, the secret key and the Docker socket.

upload (`service`) -> `database` -> `workflows` of steps, in a fair `queue` -> cards (`season`) -> files (`publisher`)

The web service sees only those files and the desk's HTTP interface, and `client` is the entrant's end of that.
Start at `runner.py`.
"""
