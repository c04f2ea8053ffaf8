"""Compares the probes of `auto` with their peers on hard codes: hard.py tuning|held-out RESULTS.json [READER ...].

The readers are auto, logistic, mlp, lightgbm, xrfm and autogluon. The last two need
`pip install xrfm 'autogluon.tabular[lightgbm,catboost]' xgboost-cpu`.
"""

import sys

from comparison import compare
from hard_codes import HELD_OUT, TUNING

ROWS = 4000
SETS = {"tuning": TUNING, "held-out": HELD_OUT}

if __name__ == "__main__":
    which, file, *readers = sys.argv[1:]
    compare(SETS[which], ROWS, file, readers)
