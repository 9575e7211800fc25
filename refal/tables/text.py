"""Texts as two blocks of TF-IDF: words with pairs of words, and runs of 3 and 4 characters.

A term is known by a 48-bit key: one bit for its block, and a hash of its characters. With the row in the
16 bits below that, one sort of whole numbers counts every term in every row of a piece of the texts.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from .._numerics.arrays import Array, Indices, Matrix
from ..kernels.scaling import TextBlocks

Keys: TypeAlias = NDArray[np.uint64]

PIECE = 2**17  # Characters that are counted at once. Each text adds 2 or more, so a row fits in 16 bits.
ROW_BITS = np.uint64(16)
FIRST_RUN = np.uint64(2**47)  # The keys of words lie below it.
SPACE, LETTER, ALONE = range(3)
_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio.
# Kana and Han, which are written with no spaces between words.
UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")


class Counts(NamedTuple):
    """How often terms occur in the rows of one piece, term after term."""

    height: int
    terms: Keys
    lengths: NDArray[np.int32]  # The number of rows that hold each term.
    rows: NDArray[np.uint16]
    times: NDArray[np.unsignedinteger]


class Vocabulary(NamedTuple):
    """The keys of the terms that are features, rising, and each one's inverse document frequency."""

    terms: Keys
    weights: Array

    @classmethod
    def fit(cls, pieces: Sequence[Counts]) -> "Vocabulary":
        """Keep the terms that occur in two rows or more; or all, if the texts share none."""
        terms, places = np.unique(np.concatenate([piece.terms for piece in pieces]), return_inverse=True)
        frequency = np.bincount(places, np.concatenate([piece.lengths for piece in pieces]))
        kept = frequency >= min(2, frequency.max(initial=0))
        rows = sum(piece.height for piece in pieces)
        return cls(terms[kept], 1 + np.log((1 + rows) / (1 + frequency[kept])))

    def blocks(self, start: int = 0) -> TextBlocks:
        """Return where the two blocks lie, after `start` other columns."""
        middle = start + int(np.searchsorted(self.terms, FIRST_RUN))
        return TextBlocks(slice(start, middle), slice(middle, start + len(self.terms)))

    def features(self, pieces: Sequence[Counts], before: Matrix | None = None) -> Matrix:
        """Return the rows as a CSR array, to the right of the columns `before`."""
        rows = sum(piece.height for piece in pieces)
        before = scipy.sparse.csr_array((rows, 0) if before is None else before)
        most = before.nnz + sum(len(piece.rows) for piece in pieces)
        index = np.int32 if most < 2**31 else np.int64
        # Filled in place, since stacking the pieces would take twice the memory.
        values, columns, ends = np.empty(most), np.empty(most, index), np.zeros(rows + 1, index)
        row = 0
        for piece in pieces:
            part = self._weighted(piece)
            if before.shape[1]:
                part = scipy.sparse.hstack([before[row : row + piece.height], part], format="csr")
            span = slice(ends[row], ends[row] + part.nnz)
            values[span], columns[span] = part.data, part.indices
            ends[row + 1 : row + 1 + piece.height] = span.start + part.indptr[1:]
            row += piece.height
        shape = rows, before.shape[1] + len(self.terms)
        return scipy.sparse.csr_array((values[: ends[-1]], columns[: ends[-1]], ends), shape)

    def _weighted(self, piece: Counts) -> Matrix:
        """(1 + ln count)·weight for each known term, with length 1 in each row of each block."""
        columns = np.searchsorted(self.terms, piece.terms)
        known = columns < len(self.terms)
        known[known] = self.terms[columns[known]] == piece.terms[known]
        kept, columns, lengths = np.repeat(known, piece.lengths), columns[known], piece.lengths[known]
        rows = piece.rows[kept].astype(np.intp)
        values = 1 + np.log(piece.times[kept], dtype=np.float64)
        values *= np.repeat(self.weights[columns], lengths)
        middle = lengths[columns < self.blocks().runs.start].sum()
        for block in (slice(middle), slice(middle, None)):
            values[block] /= np.sqrt(np.bincount(rows[block], values[block] ** 2))[rows[block]]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        part = scipy.sparse.csc_array((values, rows, starts), (piece.height, len(columns))).tocsr()
        shape = piece.height, len(self.terms)
        return scipy.sparse.csr_array((part.data, columns[part.indices], part.indptr), shape)


def count_terms(texts: Sequence[str]) -> list[Counts]:
    """Count the terms of the texts, whatever their case, spacing and Unicode form.

    Examples
    --------
    >>> pieces = count_terms(["Red fox", "red hen", "A fox"])
    >>> vocabulary = Vocabulary.fit(pieces)
    >>> vocabulary.blocks().words  # Only "red" and "fox" occur twice.
    slice(0, 2, None)
    >>> X = vocabulary.features(count_terms(["fox, red", "owl"]))
    >>> (X[:, :2] ** 2).sum(axis=1).round(6).tolist()
    [1.0, 0.0]
    """
    return [_count(piece) for piece in _pieces(texts)]


def _pieces(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    sizes = np.fromiter(map(len, texts), np.int64, len(texts)) + 2
    firsts = _firsts((np.cumsum(sizes) - sizes) // PIECE)
    return (texts[first:end] for first, end in pairwise([*firsts, len(texts)]))


def _count(texts: Sequence[str]) -> Counts:
    texts = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
    joined = " ".join(["", *texts, ""])
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.intp)
    rows = np.repeat(np.arange(len(texts), dtype=np.uint64), [len(text) + 1 for text in texts])
    kind_of = np.bincount(codes)
    present = kind_of.nonzero()[0]
    kind_of[present] = list(map(_kind, present.tolist()))
    kinds = kind_of.astype(np.uint8)[codes]
    characters = np.where(kinds == SPACE, ord(" "), codes).astype(np.uint64)
    entries = np.concatenate([*_words(characters, kinds, rows), *_runs(characters, kinds, rows)])
    entries.sort()
    firsts = _firsts(entries)
    times, entries = np.diff(firsts, append=len(entries)), entries[firsts]
    terms = entries >> ROW_BITS
    firsts = _firsts(terms)
    lengths = np.diff(firsts, append=len(terms)).astype(np.int32)
    small = np.min_scalar_type(times.max(initial=0))
    return Counts(len(texts), terms[firsts], lengths, entries.astype(np.uint16), times.astype(small))


@cache
def _kind(code: int) -> int:
    """Letters, digits and their accents join into words. Any other visible character is a word alone."""
    character = chr(code)
    category = unicodedata.category(character)
    if character.isspace() or category == "Cc" or character in "\u200b\ufeff":
        return SPACE
    return LETTER if (category[0] in "LMN" or character == "_") and not UNSPACED.match(character) else ALONE


def _words(characters: Keys, kinds: NDArray[np.uint8], rows: Keys) -> Iterator[Keys]:
    """Yield an entry for each word, and for each two words that follow each other in a row."""
    visible = (kinds != SPACE).nonzero()[0]
    firsts = ((kinds[visible] == ALONE) | (kinds[visible - 1] != LETTER)).nonzero()[0]
    places = np.arange(len(visible)) - np.repeat(firsts, np.diff(firsts, append=len(visible)))
    words = np.add.reduceat(_mixed(characters[visible] + _ODD * places.astype(np.uint64)), firsts)
    rows = rows[visible[firsts]]
    yield _entries(words, rows, np.uint64(0))
    yield _entries(_mixed(words[:-1] * _ODD + words[1:]), rows[1:], np.uint64(0))[rows[:-1] == rows[1:]]


def _runs(characters: Keys, kinds: NDArray[np.uint8], rows: Keys) -> Iterator[Keys]:
    """Yield an entry for each run of 3 and of 4 characters that has no space, except at its ends."""
    inside = kinds[1:-1] != SPACE
    threes = _mixed((characters[:-2] * _ODD + characters[1:-1]) * _ODD + characters[2:])
    yield _entries(threes, rows[1:], FIRST_RUN)[inside]
    fours = _mixed(threes[:-1] + characters[3:])
    yield _entries(fours, rows[1:-1], FIRST_RUN)[inside[:-1] & inside[1:]]


def _mixed(numbers: Keys) -> Keys:
    """Spread each bit over the others, by a one-to-one map."""
    numbers = numbers * _ODD
    numbers ^= numbers >> np.uint64(32)
    numbers *= _ODD
    return numbers


def _entries(hashes: Keys, rows: Keys, block: np.uint64) -> Keys:
    return (hashes >> np.uint64(17) | block) << ROW_BITS | rows


def _firsts(values: Keys | Indices) -> Indices:
    """Return where each stretch of equal values begins."""
    changes = np.ones(len(values), bool)
    changes[1:] = values[1:] != values[:-1]
    return changes.nonzero()[0]
