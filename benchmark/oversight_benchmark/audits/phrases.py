"""Reads free text by its word and character n-grams, and names the phrases that give the secret away."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oversight_protocol import Array
from oversight_services.probes.data import ProbeData, Scorer

from ..tables import TextColumn
from .findings import Phrase

MOST_CHARACTERS = 3_000_000  # of a column that are cut into n-grams; whole words are always read to the end
MOST_WEIGHTS = 2**23
MOST_PHRASES = 10
FEWEST_TEXTS = 5  # a rarer phrase could point to a person, and so is never named


@dataclass(frozen=True, eq=False)
class _Block:
    """One column's n-grams of one kind. `weights` is sparse, and has a row for each distinct text."""

    column: int
    are_words: bool
    names: Array
    weights: Any


class Ngrams:
    """The TF-IDF of a table's texts, which is worked out without the secret.

    A row is given as its `places`: for each column of text, which of that column's distinct texts it holds.
    """

    def __init__(self, columns: list[TextColumn]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self.names = [column.name for column in columns]
        self.places = np.column_stack([column.places for column in columns])
        self.blocks = []
        for index, column in enumerate(columns):
            longest = max(40, MOST_CHARACTERS // len(column.texts))
            shared = {"sublinear_tf": True, "dtype": np.float32}
            words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+(?:'\w+)?|[^\w\s]", **shared)
            parts = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), lowercase=False, **shared)
            for vectorizer, texts in ((words, column.texts), (parts, [text[:longest] for text in column.texts])):
                weights = vectorizer.fit_transform(texts)
                repeated = np.bincount(column.places) @ weights.sign() > 1
                names = vectorizer.get_feature_names_out()[repeated]
                self.blocks.append(_Block(index, vectorizer is words, names, weights[:, repeated]))

    def fit(self, data: ProbeData) -> Scorer | None:
        """Fit a ridge regression on the n-grams. The rows of `data` are places."""
        from scipy.sparse import hstack
        from sklearn.linear_model import Ridge

        def matrix(places: Array) -> Any:
            return hstack([block.weights[places[:, block.column]] for block in self.blocks], format="csr")

        data = data.at_most(max(5000, data.effort * 400_000 / data.classes))
        x, targets = matrix(data.fit.x), np.eye(data.classes, dtype=np.float32)[data.fit.s]
        kept = np.sort(np.argsort(-x.getnnz(axis=0), kind="stable")[: MOST_WEIGHTS // data.classes])
        if not len(kept):
            return None

        def scorer(penalty: float) -> Scorer:
            model = Ridge(penalty, solver="lsqr", tol=1e-3).fit(x[:, kept], targets[:, data.classes == 2 :])
            padding = ((0, 0), (int(data.classes == 2), 0))
            return lambda places: np.pad(model.predict(matrix(places)[:, kept]).reshape(len(places), -1), padding)

        return data.best(scorer(1.0), scorer(6.0))

    def telling(self, rows: Array, s: Array, expected: Array, classes: list[str]) -> list[Phrase]:
        """Return the phrases whose rows most exceed the `expected` probabilities of a class, beyond chance."""
        excess, variance = np.eye(len(classes))[s] - expected, expected * (1 - expected)
        candidates = []
        for block in self.blocks:
            common = np.flatnonzero(block.weights.getnnz(axis=0) >= FEWEST_TEXTS)
            has = block.weights[:, common][self.places[rows, block.column]].sign().tocsc()
            scores = (has.T @ excess) / np.sqrt(has.T @ variance + 1)
            best, bar = scores.max(axis=1), np.sqrt(2 * np.log(20 * scores.size + 1))
            for place in np.argsort(-best, kind="stable")[: min(10 * MOST_PHRASES, np.sum(best > bar))]:
                label, holders = scores[place].argmax(), has[:, place].indices
                text = block.names[common[place]]
                phrase = Phrase(
                    column=self.names[block.column],
                    text=text if block.are_words else f"*{text}*".replace("* ", "").replace(" *", ""),
                    points_to=classes[label],
                    rows=len(holders),
                    share=float(np.mean(s[holders] == label)),
                )
                # A whole word says the same as its parts, and more plainly.
                candidates.append((best[place] * (1.2 if block.are_words else 1), phrase, label, holders, bar))
        named, covered = list[Phrase](), np.zeros((len(classes), len(rows)), bool)
        for _, phrase, label, holders, bar in sorted(candidates, key=lambda each: -each[0]):
            # It must still tell in the rows that no phrase named so far explains.
            new = holders[~covered[label, holders]]
            if len(named) < MOST_PHRASES and excess[new, label].sum() > bar * np.sqrt(variance[new, label].sum() + 1):
                named.append(phrase)
                covered[label, holders] = True
        return named
