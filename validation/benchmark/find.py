"""A whole screening by `find`, against ASReview where it is installed."""

from functools import partial
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
import pandas as pd

from ..screening import RECALL, by_asreview, by_find, share_read
from .measure import Case, Suite
from .tables import themed_words

BATCH, TITLE_WORDS, ABSTRACT_WORDS = 10, 12, 200


def _case(rows: int, seed: int) -> Case:
    """One theme is sought."""
    words, themes = themed_words(rows, TITLE_WORDS + ABSTRACT_WORDS, seed)
    titles, abstracts = ([" ".join(row) for row in part] for part in np.hsplit(words, [TITLE_WORDS]))
    X, y = pd.DataFrame({"title": titles, "abstract": abstracts}), themes == 0
    release = version("asreview")
    return Case(
        f"{rows:,} abstracts, {y.sum()} relevant",
        partial(by_find, X, y, seed, BATCH),
        partial(by_asreview, X, y, seed, BATCH),
        lambda ours, peer: f"{share_read(ours, y):.0%} read, peer {share_read(peer, y):.0%} ({release})",
        2,
    )


SUITES = [
    Suite(
        "find",
        f"A `find` run to {RECALL:.0%} recall, in rounds of {BATCH}",
        "the simulation of ASReview",
        lambda seed: (_case(rows, seed) for rows in (600, 2000)),
        note="The texts are synthetic. [Finding rare rows](../../docs/labelling.md#what-was-measured) "
        "has real reviews.",
        lacks="" if find_spec("asreview") else "ASReview, of the extra `screening`",
    )
]
