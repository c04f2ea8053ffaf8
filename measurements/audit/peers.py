"""The stock probes that people check a censor with, each calibrated on rows that it was not fitted on."""

import warnings

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oversight_protocol import bits

warnings.filterwarnings("ignore", module="sklearn")

PEERS = {
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=300)),
    "mlp": lambda: make_pipeline(StandardScaler(), MLPClassifier((128, 128), random_state=0)),
    "lightgbm": lambda: LGBMClassifier(verbosity=-1, random_state=0),
}


def peer_bits(make, x, s, training, test, calibration):
    model = CalibratedClassifierCV(make(), cv=calibration).fit(x[training], s[training])
    return bits(model.predict_proba(x[test]), s[test], np.bincount(s[training]) / len(training))


def cross_validated(make, x, s):
    """Five folds. Each fits one model, and calibrates it on a fifth of its training rows."""
    once = StratifiedShuffleSplit(1, test_size=0.2, random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(x, s)
    return float(np.mean([peer_bits(make, x, s, *fold, once) for fold in folds]))
