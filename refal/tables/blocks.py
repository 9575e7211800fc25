"""Where the features of a table's text lie among its columns."""

from typing import NamedTuple


class TextBlocks(NamedTuple):
    """The last columns of X: TF-IDF of words, and then of runs of characters.

    In each block a row has length 1, or 0. The columns before `words.start` are numbers and categories.
    """

    words: slice
    runs: slice
