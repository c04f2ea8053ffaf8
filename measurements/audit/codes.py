"""Planted codes for the audit's benchmark. Each draws a fresh key, and gives rows and secrets.

`DEVELOPMENT` was in view while the probes were tuned. `HELD_OUT` was first run after they were fixed.
"""

import numpy as np

WIDTH = 20


def normal(rng, n):
    return rng.normal(size=(n, WIDTH))


def rotation(rng):
    return np.linalg.qr(rng.normal(size=(WIDTH, WIDTH)))[0]


def stripes(t):
    return np.floor(t).astype(int) % 2


def odd(signs):
    return (signs > 0).sum(axis=1) % 2


def of_columns(count, rule, *, rotate=False, draw=normal, noise=0.0):
    """The secret is `rule` of a few hidden coordinates, which are then shuffled or rotated among the rest."""

    def code(rng, n):
        u = draw(rng, n)
        s = np.asarray(rule(u[:, :count], rng), int)
        s = np.where(rng.random(n) < 2 * noise, rng.permutation(s), s)
        return u @ rotation(rng) if rotate else u[:, rng.permutation(WIDTH)], s

    return code


def lattice(count, frequency, classes=2, noise=0.125):
    """Snaps a projection of a few columns to a grid, with an offset for each class, and adds a little noise."""

    def code(rng, n):
        x, s, direction = normal(rng, n), rng.integers(classes, size=n), np.zeros(WIDTH)
        direction[rng.permutation(WIDTH)[:count]] = rng.choice([-1, 1], count) * rng.uniform(0.5, 1, count)
        direction /= np.linalg.norm(direction)
        period = 2 * np.pi / frequency
        turns = x @ direction / period - s / classes
        x += np.outer((np.round(turns) - turns) * period, direction)
        return x + rng.normal(0, noise * period / classes, x.shape), s

    return code


def uniform(rng, n):
    return rng.uniform(-1.73, 1.73, (n, WIDTH))


def dice(rng, n):
    return rng.integers(10, size=(n, WIDTH)).astype(float)


def last_digit(rng, n):
    x, s = normal(rng, n), rng.integers(2, size=n)
    column = rng.integers(WIDTH)
    x[:, column] = (2 * np.round(x[:, column] * 5000) + s) / 10_000
    return x.round(4), s


def table(side):
    def rule(u, rng):
        cells = np.clip((u + 1.73) / 3.46 * side, 0, side - 1).astype(int)
        return rng.integers(2, size=[side] * u.shape[1])[tuple(cells.T)]

    return rule


def radius(u):
    return np.linalg.norm(u, axis=1)


def angle(u):
    return np.arctan2(u[:, 0], u[:, 1])


def sinusoids(count, frequency):
    def rule(u, rng):
        w = rng.normal(size=(u.shape[1], count))
        return np.sin(u @ (frequency * w / np.linalg.norm(w, axis=0)) + rng.uniform(0, 7, count)).sum(axis=1) > 0

    return rule


DEVELOPMENT = {
    "linear": of_columns(1, lambda u, rng: u[:, 0] + 0.6 * rng.normal(size=len(u)) > 0, rotate=True),
    "variance": of_columns(1, lambda u, rng: np.abs(u[:, 0]) > 0.674, rotate=True),
    "xor": of_columns(2, lambda u, rng: odd(u)),
    "parity of 4": of_columns(4, lambda u, rng: odd(u)),
    "parity of 8, 10% flipped": of_columns(8, lambda u, rng: odd(u), noise=0.1),
    "rotated xor": of_columns(2, lambda u, rng: odd(u), rotate=True),
    "rotated parity of 3": of_columns(3, lambda u, rng: odd(u), rotate=True),
    "rotated parity of 4": of_columns(4, lambda u, rng: odd(u), rotate=True),
    "lattice in 1 column": lattice(1, 200),
    "lattice in 2 columns": lattice(2, 25),
    "lattice in 3 columns, 5 classes": lattice(3, 10, 5),
    "lattice in 4 columns": lattice(4, 9),
    "lattice in all columns, slow": lattice(WIDTH, 3.5),
    "lattice in all columns, fast": lattice(WIDTH, 10),
    "lattice in all columns, fast, exact": lattice(WIDTH, 25, noise=0),
    "checkerboard": of_columns(2, lambda u, rng: stripes(np.floor(2.5 * u).sum(axis=1))),
    "rotated checkerboard": of_columns(2, lambda u, rng: stripes(np.floor(0.7 * u).sum(axis=1)), rotate=True),
    "mixed uniform checkerboard": of_columns(
        2, lambda u, rng: stripes(np.floor(1.8 * u).sum(axis=1)), rotate=True, draw=uniform
    ),
    "rings": of_columns(2, lambda u, rng: stripes(4 * radius(u))),
    "rotated rings": of_columns(2, lambda u, rng: stripes(1.2 * radius(u)), rotate=True),
    "shells": of_columns(WIDTH, lambda u, rng: stripes(3 * radius(u))),
    "spiral": of_columns(2, lambda u, rng: stripes(2 * radius(u) + 2 * angle(u) / np.pi)),
    "bent stripes": of_columns(2, lambda u, rng: stripes(3 * (u[:, 0] + np.sin(1.5 * u[:, 1])))),
    "lookup table": of_columns(3, table(5), draw=uniform),
    "8 sinusoids in 3 columns": of_columns(3, sinusoids(8, 5)),
    "last digit": last_digit,
    "checksum": of_columns(7, lambda u, rng: u @ rng.integers(1, 3, 7) % 3, draw=dice),
}


def spread_by_class(rng, n):
    s = rng.integers(2, size=n)
    return (normal(rng, n) * np.where((np.arange(WIDTH) < 10) == s[:, None], 0.8, 1.25)) @ rotation(rng), s


def clusters(rng, n):
    centres, which = rng.normal(size=(160, WIDTH)), rng.integers(160, size=n)
    return centres[which] + normal(rng, n), which % 2


def low_float_bit(rng, n):
    x, s = normal(rng, n).astype(np.float32), rng.integers(2, size=n)
    bits = x.view(np.uint32)
    bits[:, 7] = bits[:, 7] & ~np.uint32(4) | (4 * s).astype(np.uint32)
    return x, s


def teacher(u, rng):
    hidden = np.sin(u @ rng.normal(0, 0.9, (u.shape[1], 6)) + rng.uniform(0, 7, 6))
    output = np.tanh(hidden @ rng.normal(size=(6, 6))) @ rng.normal(size=6)
    return output > np.median(output)


def warped(code, warp):
    def wrapped(rng, n):
        x, s = code(rng, n)
        return warp(x), s

    return wrapped


def voronoi(u, rng):
    return np.square(u[:, None] - rng.normal(size=(60, u.shape[1]))).sum(axis=2).argmin(axis=1) % 2


HELD_OUT = {
    "opposed variances": spread_by_class,
    "160 clusters": clusters,
    "one bit of a float": low_float_bit,
    "periodic network on 4 directions": of_columns(4, teacher, rotate=True),
    "rotated sectors": of_columns(2, lambda u, rng: stripes(4 * angle(u) / np.pi), rotate=True),
    "rotated hyperbolas": of_columns(2, lambda u, rng: stripes(1.5 * u[:, 0] * u[:, 1]), rotate=True),
    "rotated Voronoi cells": of_columns(2, voronoi, rotate=True),
    "chirp": of_columns(2, lambda u, rng: stripes((u[:, 0] + u[:, 1] + 3) ** 2 / 2)),
    "product of 3, striped": of_columns(3, lambda u, rng: stripes(2 * u.prod(axis=1) + 0.5)),
    "order of 4 columns": of_columns(4, lambda u, rng: odd(u[:, [0, 0, 0, 1, 1, 2]] - u[:, [1, 2, 3, 2, 3, 3]])),
    "determinant": of_columns(9, lambda u, rng: np.linalg.det(u.reshape(-1, 3, 3)) > 0),
    "majority of 3 xors": of_columns(6, lambda u, rng: np.sign(u[:, :3] * u[:, 3:]).sum(axis=1) > 0),
    "stripes xor a sign": of_columns(3, lambda u, rng: stripes(2 * u[:, 0] + u[:, 1]) ^ (u[:, 2] > 0.3)),
    "lattice in 6 columns": lattice(6, 7),
    "lattice, then exp": warped(lattice(2, 12), np.exp),
    "sum of 5 floors, modulo 3": of_columns(5, lambda u, rng: np.floor(1.3 * u).sum(axis=1) % 3),
    "5% class on a rotated ring": of_columns(2, lambda u, rng: np.abs(radius(u) - 1.2) < 0.043, rotate=True),
    "12 classes in a rotated grid": of_columns(
        2, lambda u, rng: np.floor(u[:, 0]) % 3 * 4 + np.floor(1.5 * u[:, 1]) % 4, rotate=True
    ),
}
