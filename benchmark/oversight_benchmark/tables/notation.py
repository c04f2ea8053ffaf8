"""Features of how numbers are written, which their size does not show: padding, notation and single digits."""

import re

import numpy as np

from oversight_protocol import Array

from .spelling import TEXT, Mark

MOST_DIGITS = 24
MOST_RUNS = 4
SIGNS = "()\u2212"


def notation_features(texts: list[str], amounts: Array, mark: Mark) -> Array:
    """Return features, shaped (texts, features), for the ways in which one column mixes notations, as in 007 and 7.

    A column that is written in one way throughout has none. `amounts` is NaN where a text is no number.
    """
    present = np.isfinite(amounts)
    written, sizes = np.array(texts, TEXT)[present], np.abs(amounts[present])
    # Whatever is not a digit, a minus or the decimal mark was set aside when the number was read.
    symbols = sorted(set("".join(written.tolist())) - {*"0123456789-", mark})
    unsigned = np.strings.strip(written, "-" + "".join(symbol for symbol in symbols if not symbol.isdigit()))
    lengths, point = np.strings.str_len(unsigned), np.strings.find(unsigned, mark)
    whole, decimals = np.where(point < 0, lengths, point), np.where(point < 0, 0, lengths - point - 1)
    found = []
    padded = np.strings.startswith(unsigned, "0") & (whole > 1)
    if padded.any() and (whole < whole[padded].max()).any():
        found.append(whole)
    plain = (np.strings.find(unsigned, "e") < 0) & (np.strings.find(unsigned, "E") < 0)
    trailing = np.strings.endswith(unsigned, "0") & (decimals > 0) & plain
    if trailing.any() and (decimals[plain] < decimals[trailing].max()).any():
        found.append(decimals)
    # The sign of an exponent follows from the size of the number.
    marked = [(np.strings.find(written, symbol) >= 0, symbol in SIGNS) for symbol in symbols if symbol != "+"]
    marked += [(np.strings.startswith(written, "+"), True), (np.strings.endswith(written, "-"), True)]
    marked += [(np.strings.endswith(written, symbol), symbol in SIGNS) for symbol in symbols if not symbol.isdigit()]
    for has, spells_sign in {has.tobytes(): (has, spells_sign) for has, spells_sign in marked}.values():
        values = amounts[present] if spells_sign else sizes
        if has.any() and not has.all() and _overlap(values[has], values[~has]):
            found.append(has)
    features = np.zeros((len(texts), len(found)), np.float32)
    if found:
        features[present] = np.column_stack(found)
    return features


def _overlap(some: Array, others: Array) -> bool:
    """Whether the size of a number leaves open which of two notations it has."""
    return bool(((others >= some.min()) & (others <= some.max())).any())


def is_long_number(lengths: Array) -> bool:
    """Whether whole numbers with these counts of digits look like identifiers or timestamps, not amounts."""
    usual = np.median(lengths)
    return bool(usual >= 8 or (usual >= 6 and np.mean(lengths == usual) >= 0.9))


def digit_features(texts: list[str]) -> Array:
    """Return each digit of each text, counted from the right, and whether it is odd. Constant places are left out."""
    runs = [re.sub(r"[^0-9]", "", text)[-MOST_DIGITS:] for text in texts]
    width = max(map(len, runs))
    # The character before "0" pads short texts, and so becomes -1.
    codes = np.frombuffer("".join(run.rjust(width, "/") for run in runs).encode(), np.int8)
    digits = codes.reshape(len(runs), width) - ord("0")
    features = np.hstack([digits, digits % 2]).astype(np.float32)
    return features[:, (features != features[0]).any(axis=0)]


def embedded_numbers(texts: list[str]) -> Array:
    """Return the first few numbers in each text, such as the 12.5 of "12.5 kg", with -1 where there are fewer."""
    pattern = re.compile(r"(?:(?<!\w)-)?[0-9]{1,15}(?:\.[0-9]{1,15})?")
    found = [pattern.findall(text)[:MOST_RUNS] for text in texts]
    width = int(np.median([len(each) for each in found]))
    return np.array([(each + ["-1"] * width)[:width] for each in found], np.float64).reshape(len(texts), width)
