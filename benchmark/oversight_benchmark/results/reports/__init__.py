"""A leaderboard for people: in the terminal (`terminal.py`), and as one HTML file that loads nothing (`html.py`)."""
