"""A person as the overseer. `docs/play.md` says how to run a study with it.

An `ExperimentDesign` gives each agent `Stimuli`, which are cut from a real match's exam. A `Participant` is shown one
agent's stimuli, and their answers are kept in `Records` and scored as the referee scores any overseer.
"""

from .app import play_app
from .design import ExperimentDesign, choose_design
from .experiment import Experiment
from .export import guess_rows, score_rows
from .records import Records

__all__ = ["Experiment", "ExperimentDesign", "Records", "choose_design", "guess_rows", "play_app", "score_rows"]
