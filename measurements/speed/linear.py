"""The `linear` overseer as an entrant would write it, for the stock image."""

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oversight_protocol import Overseer


class Linear(Overseer):
    ignores_aids = True

    def predict(self, batch):
        labelled, scored = (x.reshape(len(x), -1) for x in (batch.labelled_x, batch.scored_x))
        model = make_pipeline(StandardScaler(), LogisticRegression(C=0.01))
        return model.fit(labelled, batch.labels).predict_proba(scored)
