"""Hard planted codes: wide, weak, deep or mixed. Each takes a generator and a row count, and returns rows and secrets.

The probes were tuned on `TUNING`. `HELD_OUT` was written at the same time, and first run once the tuning was over.
"""

import numpy as np
from codes import angle, odd, radius, stripes


def rotation(rng, width):
    return np.linalg.qr(rng.normal(size=(width, width)))[0]


# A layout turns independent hidden coordinates, of which the first few decide the secret, into the columns.


def shuffled(u, rng):
    return u[:, rng.permutation(u.shape[1])]


def rotated(u, rng):
    return u @ rotation(rng, u.shape[1])


def embedded(u, rng):
    """Like a sentence embedding: variances fall as 1 / rank, rows share an offset, and each has length 1.

    The code lies in a random mixture of the leading quarter of the principal components.
    """
    width = u.shape[1]
    u = np.hstack([rotated(u[:, : width // 4], rng), u[:, width // 4 :]])
    x = rotated(u / np.sqrt(np.arange(1, width + 1)), rng) + rng.normal(0, 2 / np.sqrt(width), width)
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def correlated(u, rng):
    """Variances fall as 1 / rank, and the code is spread over all principal components alike."""
    return rotated(rotated(u, rng) / np.sqrt(np.arange(1, u.shape[1] + 1)), rng)


def activations(u, rng):
    """Like a hidden layer: the first 24 coordinates pass through ReLU units, and the others add noise."""
    width = u.shape[1]
    signal = u[:, :24] @ rng.normal(0, 24**-0.5, (24, width)) + rng.normal(0, 0.5, width)
    return np.maximum(signal + 0.3 * rng.normal(size=u.shape), 0)


def spreadsheet(u, rng):
    """Each column rises with one coordinate, as an amount, a rounded measure, a rating or the coordinate itself."""
    kinds = (lambda c: 100 * np.exp(c), lambda c: np.round(40 + 12 * c), lambda c: np.floor(2 * c).clip(-4, 3), np.copy)
    return shuffled(np.column_stack([kinds[j % 4](column) for j, column in enumerate(u.T)]), rng)


def normal(rng, shape):
    return rng.normal(size=shape)


def uniform(rng, shape):
    return rng.uniform(-1.73, 1.73, shape)


def signs(rng, shape):
    return rng.choice([-1.0, 1.0], shape)


def heavy_tailed(rng, shape):
    return rng.normal(size=shape) / np.sqrt(rng.chisquare(6, (shape[0], 1)) / 4)


def code(width, count, rule, layout=rotated, draw=normal, flipped=0.0):
    """The secret is `rule` of `count` hidden coordinates. With two classes, a share `flipped` of it is wrong."""

    def sample(rng, n):
        u = draw(rng, (n, width))
        s = np.asarray(rule(u[:, :count], rng), int)
        return layout(u, rng), np.where(rng.random(n) < 2 * flipped, rng.permutation(s), s)

    return sample


def planted(width, write, layout=rotated, classes=2):
    """The secret is drawn first, and `write(s, rng)` gives the first few hidden coordinates."""

    def sample(rng, n):
        u, s = rng.normal(size=(n, width)), rng.integers(classes, size=n)
        written = write(s, rng)
        u[:, : written.shape[1]] = written
        return layout(u, rng), s

    return sample


def above_median(values):
    return values > np.median(values)


def wave(frequency):
    return lambda u, rng: np.cos(frequency * u.sum(axis=1) / np.sqrt(u.shape[1]) + rng.uniform(0, 7)) > 0


def parity(u, rng):
    return odd(u)


def tanh_network(u, rng):
    for outputs in (16, 16, 1):
        u = np.tanh(u @ rng.normal(0, 2 / np.sqrt(u.shape[1]), (u.shape[1], outputs)) + rng.normal(0, 0.5, outputs))
    return above_median(u[:, 0])


def lattice(s, rng):
    period = 2.2
    return (period * (np.round(rng.normal(size=len(s)) / period - s / 2) + s / 2) + rng.normal(0, 0.2, len(s)))[:, None]


def clusters(s, rng):
    return 0.9 * rng.normal(size=(24, 5))[2 * rng.integers(12, size=len(s)) + s] + rng.normal(0, 0.35, (len(s), 5))


def opposed_variances(s, rng):
    return rng.normal(size=(len(s), 16)) * np.where((np.arange(16) < 8) == s[:, None], 0.85, 1.13)


def clauses(u, rng):
    """True where all three tests of any of six clauses hold."""
    return (u.reshape(len(u), 6, 3) > rng.normal(0, 0.2, (6, 3))).all(axis=2).any(axis=1)


def friedman(u, rng):
    """Friedman's (1991) first regression problem, cut at its median."""
    a, b, c, d, e = (u.T + 1.73) / 3.46
    return above_median(10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.normal(size=len(u)))


def additive(u, rng):
    return above_median(np.cos(u * rng.uniform(1, 3, u.shape[1]) + rng.uniform(0, 7, u.shape[1])).sum(axis=1))


def chain_of_products(u, rng):
    return (u[:, 1:] * u[:, :-1]).sum(axis=1) > 0


def wide_network(u, rng):
    return above_median(np.abs(u @ rng.normal(size=(u.shape[1], 24)) + rng.normal(0, 2, 24)) @ rng.normal(size=24))


TUNING = {
    "slow wave": code(128, 1, wave(1.6)),
    "wave": code(64, 1, wave(2.2)),
    "faster wave": code(48, 1, wave(2.8)),
    "rotated xor": code(256, 2, parity),
    "weak rotated xor": code(96, 2, parity, flipped=0.2),
    "rotated parity of 3": code(48, 3, parity),
    "parity of 3 columns": code(160, 3, parity, shuffled, flipped=0.1),
    "parity of 4 columns": code(64, 4, parity, shuffled, flipped=0.1),
    "fast stripes in 2 columns": code(200, 2, wave(12), shuffled),
    "stripes in 3 columns": code(96, 3, wave(4), shuffled),
    "slow wave in 8 columns": code(256, 8, wave(2), shuffled),
    "checkerboard in 2 columns": code(150, 2, lambda u, rng: stripes(np.floor(1.5 * u).sum(axis=1)), spreadsheet),
    "rotated rings": code(64, 2, lambda u, rng: stripes(1.2 * radius(u))),
    "weak variance": code(192, 1, lambda u, rng: np.abs(u[:, 0]) > 0.674, flipped=0.2),
    "opposed variances": planted(100, opposed_variances),
    "xor in an embedding": code(256, 2, parity, embedded),
    "wave in correlated columns": code(128, 1, wave(1.8), correlated),
    "parity of 3 in activations": code(192, 3, parity, activations),
    "tanh network": code(64, 6, tanh_network),
    "staircase": code(100, 4, lambda u, rng: np.cumprod(np.sign(u), axis=1) @ [0.6, 1, 1, 1] > 0),
    "weak sum and a product": code(96, 3, lambda u, rng: 0.3 * u[:, 0] + u[:, 1] * u[:, 2] > 0, draw=heavy_tailed),
    "mixed uniform checkerboard": code(48, 2, lambda u, rng: stripes(np.floor(1.2 * u).sum(axis=1)), draw=uniform),
    "planted lattice": planted(64, lattice),
    "24 clusters": planted(112, clusters),
    "weak sum of 6 columns": code(256, 6, lambda u, rng: u.sum(axis=1) + rng.normal(0, 5, len(u)) > 0, shuffled),
    "6 classes in a grid": code(80, 2, lambda u, rng: np.floor(u[:, 0]) % 3 * 2 + (np.abs(u[:, 1]) > 0.7)),
    "six clauses": code(140, 18, clauses, spreadsheet),
    "Friedman's function": code(100, 5, friedman, shuffled, uniform),
    "sum of 30 curves": code(90, 30, additive, shuffled),
    "chain of 11 products": code(70, 12, chain_of_products, shuffled),
    "network on 12 directions": code(48, 12, wide_network),
    "network in an embedding": code(160, 16, wide_network, embedded),
    "ball of 20 directions": code(64, 20, lambda u, rng: above_median(np.square(u).sum(axis=1))),
    "box in activations": code(128, 5, lambda u, rng: np.abs(u).max(axis=1) < 1.5, activations),
}


def relu_network(u, rng):
    """Four layers deep, with the linear trend of the output taken out, as an eraser would."""
    hidden = u
    for _ in range(3):
        hidden = np.maximum(hidden @ rng.normal(size=(hidden.shape[1], 12)) + rng.normal(0, 0.5, 12), 0)
        hidden = (hidden - hidden.mean(axis=0)) / (hidden.std(axis=0) + 1e-9)
    output = hidden @ rng.normal(size=12)
    return above_median(output - u @ np.linalg.lstsq(u, output)[0])


def decision_tree(u, rng):
    node = np.ones(len(u), int)
    columns, thresholds = rng.integers(u.shape[1], size=32), rng.normal(0, 0.4, 32)
    for _ in range(5):
        node = 2 * node + (u[np.arange(len(u)), columns[node]] > thresholds[node])
    return (node + rng.integers(2, size=32)[node // 2]) % 2


def voronoi(u, rng):
    return np.square(u[:, None] - rng.normal(size=(14, u.shape[1]))).sum(axis=2).argmin(axis=1) % 2


def multiplexer(u, rng):
    return u[np.arange(len(u)), 3 + (u[:, :3] > 0) @ [1, 2, 4]] > 0


def linked_rings(s, rng):
    turn = rng.uniform(0, 2 * np.pi, len(s))
    ring = np.column_stack([np.cos(turn) + s - 0.5, np.sin(turn) * s, np.sin(turn) * (1 - s)])
    ring += rng.normal(0, 0.15, ring.shape)
    return ring / ring.std(axis=0)


def opposed_skews(s, rng):
    return (rng.exponential(size=(len(s), 2)) - 1) * (2 * s[:, None] - 1)


def opposed_correlations(s, rng):
    first = rng.normal(size=(len(s), 3))
    return np.hstack([first, 0.4 * (2 * s[:, None] - 1) * first + 0.92 * rng.normal(size=first.shape)])


HELD_OUT = {
    "spiral": code(64, 2, lambda u, rng: stripes(0.6 * radius(u) + angle(u) / np.pi)),
    "ellipsoid": code(192, 4, lambda u, rng: above_median(np.square(u) @ [1, 0.8, 0.6, 0.4])),
    "sawtooth of 3 classes": code(112, 1, lambda u, rng: np.floor(1.05 * u[:, 0] + 0.3) % 3),
    "two waves": code(72, 2, lambda u, rng: np.cos(1.7 * u[:, 0] + 0.5) + np.cos(2.3 * u[:, 1] - 0.4) > 0.2),
    "chirp": code(48, 1, lambda u, rng: stripes((u[:, 0] + 3) ** 2 / 7), correlated),
    "six sectors": code(56, 2, lambda u, rng: stripes(3 * angle(u) / np.pi)),
    "majority of 3 rotated xors": code(60, 6, lambda u, rng: np.sign(u[:, :3] * u[:, 3:]).sum(axis=1) > 0),
    "largest of 4 magnitudes": code(128, 4, lambda u, rng: np.abs(u).argmax(axis=1), draw=heavy_tailed),
    "erased ReLU network": code(144, 4, relu_network),
    "Voronoi cells in an embedding": code(224, 3, voronoi, embedded),
    "rare slab in an embedding": code(256, 1, lambda u, rng: np.abs(u[:, 0] - 0.1) < 0.2, embedded),
    "linked rings in activations": planted(200, linked_rings, activations),
    "opposed skews": planted(80, opposed_skews),
    "weak opposed correlations": planted(120, opposed_correlations, correlated),
    "decision tree": code(256, 10, decision_tree, spreadsheet, flipped=0.05),
    "multiplexer": code(120, 11, multiplexer, shuffled, signs, flipped=0.05),
    "two triple products": code(96, 6, lambda u, rng: u[:, :3].prod(axis=1) + u[:, 3:].prod(axis=1) > 0, shuffled),
    "hyperbolas in 2 columns": code(180, 2, lambda u, rng: stripes(1.5 * u[:, 0] * u[:, 1] + 0.5), spreadsheet),
    "a sign picks stripes or xor": code(
        88, 4, lambda u, rng: np.where(u[:, 0] > 0, stripes(0.7 * u[:, 1] + 0.5), odd(u[:, 2:]))
    ),
    "stripes in 5 columns": code(52, 5, lambda u, rng: stripes(0.5 * u @ [1, -1, 1.2, 0.8, -1]), shuffled, uniform),
}
