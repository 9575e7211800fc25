"""A whole screening by `find`, against ASReview where it is installed."""

from functools import partial
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
import pandas as pd

from ..screening import RECALL, by_asreview, by_find, share_read
from .measure import Case, Suite
from .tables import made_up_words

BATCH, TITLE_WORDS, ABSTRACT_WORDS = 10, 12, 200
THEMES, THEME_WORDS, ON_THEME = 30, 100, 0.12


def _case(rows: int, seed: int) -> Case:
    """Each paper draws a few of its words from one theme, and one theme is sought."""
    rng, themes = np.random.default_rng(seed), np.arange(rows) % THEMES
    words = made_up_words(rows, TITLE_WORDS + ABSTRACT_WORDS, rng)
    own = rng.choice(np.unique(words), (THEMES, THEME_WORDS))
    themed = own[themes[:, None], rng.integers(THEME_WORDS, size=words.shape)]
    words = np.where(rng.random(words.shape) < ON_THEME * rng.random((rows, 1)), themed, words)
    titles, abstracts = ([" ".join(row) for row in part] for part in np.hsplit(words, [TITLE_WORDS]))
    X, y = pd.DataFrame({"title": titles, "abstract": abstracts}), themes == 0
    return Case(
        f"{rows:,} abstracts, {y.sum()} relevant",
        partial(by_find, X, y, seed, BATCH),
        partial(by_asreview, X, y, seed, BATCH),
        lambda ours, peer: f"{share_read(ours, y):.0%} read, peer {share_read(peer, y):.0%}",
        2,
    )


SUITES: list[Suite] = []
if find_spec("asreview"):
    SUITES.append(
        Suite(
            "find",
            f"A `find` run to {RECALL:.0%} recall, in rounds of {BATCH}",
            f"the simulation of ASReview {version('asreview')}",
            lambda seed: (_case(rows, seed) for rows in (600, 2000)),
            serial_peer=True,
            note="The texts are synthetic. [Finding rare rows](../../docs/labelling.md#what-was-measured) "
            "has real reviews.",
        )
    )
