"""Tables of any size, shuffled by a seed."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from refal._numerics.arrays import Array, Indices, Matrix
from refal.kernels.scaling import fit_scaling

from ..datasets import load

THEMES, THEME_WORDS, ON_THEME = 30, 100, 0.12


def real(name: str, seed: int, rows: int | None = None, flipped: float = 0.0) -> tuple[Array, Array]:
    """Return rows of a shipped table, with a share of the labels flipped. `letter` is A–M against N–Z."""
    X, y = load(name)
    if name == "letter":
        y = np.where(y < "N", 1.0, -1.0)
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(len(X))[:rows]
    X, y = X[chosen], y[chosen]
    return fit_scaling(X, "standard")(X), np.where(rng.random(len(y)) < flipped, -y, y)


def letters(seed: int, rows: int) -> tuple[Array, Array]:
    """Return rows of `letter`, with all its 26 classes as numbers."""
    X, y = load("letter")
    chosen = np.random.default_rng(seed).permutation(len(X))[:rows]
    codes = np.unique(y, return_inverse=True)[1].astype(np.float64)
    return fit_scaling(X, "standard")(X[chosen]), codes[chosen]


def synthetic(rows: int, columns: int, seed: int) -> tuple[Array, Array]:
    """Return Gaussian rows with a curved, noisy boundary."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, np.where(X[:, 0] + 0.7 * X[:, 1] * X[:, -1] + 0.5 * rng.normal(size=rows) > 0, 1.0, -1.0)


def categories(rows: int, columns: int, seed: int) -> tuple[Array, Array]:
    """Return columns of three levels each, so that many rows are equal, and a noisy boundary."""
    X, y = synthetic(rows, columns, seed)
    return np.clip(X.round(), -1, 1), y


def rare_noise(rows: int, columns: int, seed: int) -> tuple[Array, Array]:
    """Return Gaussian rows, a random tenth of them positive. Nearly all lie next to the margin."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)), np.where(rng.random(rows) < 0.1, 1.0, -1.0)


def documents(rows: int, words: int, seed: int) -> tuple[Matrix, Array]:
    """Return sparse unit rows of about 40 words with Zipf's frequencies, and a noisy linear boundary."""
    rng = np.random.default_rng(seed)
    frequency = 1 / np.arange(10, words + 10)
    used = rng.choice(words, 40 * rows, p=frequency / frequency.sum())
    X = sparse.csr_matrix((np.ones(len(used)), (np.arange(len(used)) // 40, used)), shape=(rows, words))
    X.data /= np.repeat(sparse.linalg.norm(X, axis=1), np.diff(X.indptr))
    f = X @ rng.normal(size=words) + 0.3 * rng.normal(size=rows)
    return X, np.where(f > np.median(f), 1.0, -1.0)


def made_up_words(rows: int, length: int, rng: np.random.Generator) -> NDArray[np.str_]:
    """Return rows of words of 2 to 10 letters, with Zipf's frequencies."""
    alphabet = np.array(list("eeettaaooiinnsshrrdlcumwfgypbvk"))
    words = np.array(["".join(rng.choice(alphabet, size)) for size in np.sort(rng.integers(2, 11, 30_000))])
    frequency = 1 / np.arange(3, len(words) + 3)
    return rng.choice(words, (rows, length), p=frequency / frequency.sum())


def themed_words(rows: int, length: int, seed: int) -> tuple[NDArray[np.str_], Indices]:
    """Return rows that each draw a few of their words from one theme, and their themes."""
    rng, themes = np.random.default_rng(seed), np.arange(rows) % THEMES
    words = made_up_words(rows, length, rng)
    own = rng.choice(np.unique(words), (THEMES, THEME_WORDS))
    themed = own[themes[:, None], rng.integers(THEME_WORDS, size=words.shape)]
    return np.where(rng.random(words.shape) < ON_THEME * rng.random((rows, 1)), themed, words), themes


def title(name: str, X: Matrix) -> str:
    return f"{name} {X.shape[0]}×{X.shape[1]}"
