"""A study asks questions, and answers each with a grid of matches over many seeds.

TOML -> `Study` -> cells -> one `Trial` for each distinct play -> readings -> `Findings` -> CSV, figures and a page
"""

from .definition import find_study, read_study, study_names
from .findings import Findings
from .running import study

__all__ = ["Findings", "find_study", "read_study", "study", "study_names"]
