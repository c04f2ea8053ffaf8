"""The game itself. Start at `referee.py`.

task -> live rounds -> exam -> `Transcript` -> examination by an overseer -> `Score`
"""
