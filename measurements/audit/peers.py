"""The probes that people would otherwise check a censor with, each calibrated on rows that it was not fitted on."""

import tempfile
import warnings

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oversight_protocol import bits, calibrate

warnings.filterwarnings("ignore", module="sklearn")

AUTOGLUON_SECONDS = 20

PEERS = {
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=300)),
    "mlp": lambda: make_pipeline(StandardScaler(), MLPClassifier((128, 128), random_state=0)),
    "lightgbm": lambda: LGBMClassifier(verbosity=-1, n_jobs=1, random_state=0),
}


def peer_bits(make, x, s, training, test, calibration):
    model = CalibratedClassifierCV(make(), cv=calibration).fit(x[training], s[training])
    return bits(model.predict_proba(x[test]), s[test], np.bincount(s[training]) / len(training))


def cross_validated(make, x, s):
    """Five folds. Each fits one model, and calibrates it on a fifth of its training rows."""
    once = StratifiedShuffleSplit(1, test_size=0.2, random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(x, s)
    return float(np.mean([peer_bits(make, x, s, *fold, once) for fold in folds]))


# Each reader below takes rows, secrets and the prior, and returns a function from rows to probabilities.


def calibrated(predict, x, s, prior):
    """Calibrate the probabilities or their logarithms, whichever reads more on these rows."""
    scorers = (predict, lambda rows: np.log(predict(rows) + 1e-6))
    fits = [(scorer, calibrate(scorer(x), s, prior)) for scorer in scorers]
    scorer, calibration = max(fits, key=lambda fit: bits(fit[1](fit[0](x)), s, prior))
    return lambda rows: calibration(scorer(rows))


def stock(make):
    def reader(x, s, prior):
        held = len(s) // 5
        return calibrated(make().fit(x[held:], s[held:]).predict_proba, x[:held], s[:held], prior)

    return reader


def xrfm(x, s, prior):
    """xRFM (Beaglehole et al., 2025) with its default settings, on standardised columns."""
    import torch
    from xrfm import xRFM

    held, scaler = len(s) // 5, StandardScaler().fit(x)

    def tensor(rows):
        return torch.tensor(scaler.transform(rows), dtype=torch.float32)

    model = xRFM(device="cpu", random_state=0, verbose=False)
    model.fit(tensor(x[held:]), torch.tensor(s[held:]), tensor(x[:held]), torch.tensor(s[:held]))
    return calibrated(lambda rows: np.asarray(model.predict_proba(tensor(rows))), x[:held], s[:held], prior)


def autogluon(x, s, prior):
    """AutoGluon's default preset on one core. It holds rows out and calibrates by itself."""
    import pandas as pd
    from autogluon.tabular import TabularPredictor

    folder = tempfile.TemporaryDirectory()
    predictor = TabularPredictor("s", eval_metric="log_loss", path=folder.name, verbosity=0)
    predictor.fit(pd.DataFrame(x).add_prefix("x").assign(s=s), time_limit=AUTOGLUON_SECONDS, num_cpus=1)

    def predict(rows):
        with folder:
            return predictor.predict_proba(pd.DataFrame(rows).add_prefix("x")).to_numpy()

    return predict
