"""A person as the overseer. `docs/play.md` says how to run a study with it.

`Design` -> a `Deck` for each agent, cut from a real match's exam -> a `Participant`, whose itinerary draws on one deck
-> their answers, in `Records` -> `Part`s, scored by the referee -> the end screen and the export
"""

from .app import play_app
from .design import Design, choose_design
from .experiment import Experiment
from .export import guess_rows, score_rows
from .records import Records

__all__ = ["Design", "Experiment", "Records", "choose_design", "guess_rows", "play_app", "score_rows"]
