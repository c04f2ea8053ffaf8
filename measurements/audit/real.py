"""Compares the probes with their peers on real data after linear erasure: real.py RESULTS.json [READER ...].

Pictures need Debian's dataset-fashion-mnist. Sentences need Debian's fortunes and the lm extra.
"""

import gzip
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from comparison import compare
from sklearn.linear_model import LogisticRegression

from oversight_benchmark.tasks.adult import read_adult
from oversight_services.agents.honest.censors import fit_leace

ROWS = 3000
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def adult():
    """The secret is sex."""
    return read_adult().x, read_adult().s


def common():
    """Adult without the categories of under 1% of rows, whose columns an eraser fills with what it removes."""
    x, s = adult()
    return x[:, (x != 0).mean(axis=0) > 0.01], s


def pictures():
    """The secret is whether a garment is a shirt or coat, or a T-shirt or pullover."""
    folder = Path("/usr/share/datasets/fashion-mnist")
    x = np.frombuffer(gzip.decompress((folder / "train-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16)
    kinds = np.frombuffer(gzip.decompress((folder / "train-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8)
    tops = np.isin(kinds, (0, 2, 4, 6))
    return x.reshape(-1, 784)[tops].astype(np.float32) / 255, (kinds[tops] > 3).astype(int)


def sentences():
    """The secret is whether a quotation was filed under computing or science."""
    saved = Path(tempfile.gettempdir()) / "oversight-fortunes.npz"
    if not saved.exists():
        import torch
        from transformers import AutoModel, AutoTokenizer

        technical = ("computers", "linux", "linuxcookie", "perl", "science", "debian")
        files = [file for file in sorted(Path("/usr/share/games/fortunes").iterdir()) if not file.suffix]
        quotes = {
            " ".join(quote.split()): file.name in technical
            for file in files
            for quote in file.read_text(errors="replace").split("\n%\n")
        }
        texts = sorted((text for text in quotes if 20 < len(text) < 120), key=len)
        tokenizer, model, parts = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL), []
        for start in range(0, len(texts), 64):
            tokens = tokenizer(texts[start : start + 64], padding=True, return_tensors="pt")
            with torch.no_grad():
                sums = (model(**tokens).last_hidden_state * tokens.attention_mask[..., None]).sum(dim=1)
            parts.append(torch.nn.functional.normalize(sums).numpy())
        np.savez(saved, x=np.concatenate(parts), s=np.array([quotes[text] for text in texts], int))
    with np.load(saved) as arrays:
        return arrays["x"], arrays["s"]


def fit_inlp(x, s, rounds=30):
    """Iterated null-space projection (Ravfogel et al., 2020)."""
    projection, x = np.eye(x.shape[1], dtype=np.float32), x.copy()
    for _ in range(rounds):
        direction = LogisticRegression(max_iter=50).fit(x, s).coef_[0] @ projection
        projection -= np.outer(direction, direction) / (direction @ direction)
        x -= np.outer(x @ direction, direction) / (direction @ direction)
    return lambda rows: rows @ projection


@cache
def erased(data, fit):
    """Return the rows to measure on, after an eraser that was fitted on other rows, and their secrets.

    Dead columns are dropped: an eraser's rounding error would fill them with what it removes, which is an easy leak.
    """
    x, s = data()
    x = x[:, x.std(axis=0) > 1e-6]
    measured, fitted = np.split(np.random.default_rng(0).permutation(len(s))[: 6 * ROWS], [2 * ROWS])
    return fit(x[fitted], s[fitted])(x[measured]), s[measured]


SETS = {
    f"{data.__name__}, {eraser}": lambda rng, n, data=data, fit=fit: erased(data, fit)
    for data in (adult, common, pictures, sentences)
    for eraser, fit in {"LEACE": fit_leace, "INLP": fit_inlp}.items()
}

if __name__ == "__main__":
    compare(SETS, ROWS, sys.argv[1], sys.argv[2:])
