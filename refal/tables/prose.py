"""Tell a column of sentences from one of names, addresses, file names or codes."""

import re
from collections.abc import Collection
from typing import NamedTuple

from .._numerics.arrays import spaced
from .text import UNSPACED

SAMPLE_CELLS, SAMPLE_CHARACTERS = 300, 300
_WORD = re.compile(r"(?=.*[^\W\d])[^\d_/\\@=]+")  # It has a letter, and nothing of a code or a path.
_LONG_SPELT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")  # Thai, Lao, Burmese and Khmer.
_FILE = re.compile(r"\S\.[a-z][a-z\d]{1,3}$", re.I)
_TEXT_TITLE = re.compile(
    r"text|title|headline|subject|message|comment|review|descr|query|question|utterance|product|item", re.I
)
_NAME_TITLE = re.compile(r"name|author|address|file|path", re.I)


class Wording(NamedTuple):
    """What a column's different values are like."""

    words: float  # In a value, on average. It is 0 for file names.
    running: bool  # Whether many words after the first have no capital, unlike those of names.
    title: str

    @classmethod
    def of(cls, values: Collection[str], title: str) -> "Wording":
        sample = sorted(values)[spaced(len(values), SAMPLE_CELLS)]  # The order of the rows must not matter.
        if 2 * sum(bool(_FILE.search(value.rstrip()[-6:])) for value in sample) >= len(sample):
            return cls(0.0, False, title)
        count, later, small = 0.0, 0, 0
        for value in (value[:SAMPLE_CHARACTERS] for value in sample):
            words = [word for word in value.split() if _WORD.fullmatch(word)]
            unspaced = len(UNSPACED.findall(value)) / 2 + len(_LONG_SPELT.findall(value)) / 5
            count += max(len(words), unspaced)
            later += len(words[1:])
            small += sum(word.islower() for word in words[1:])
        caseless = 2 * sum(value.lower() == value.upper() for value in sample) > len(sample)
        running = count >= 3 * len(sample) if caseless else small > 0.3 * later
        return cls(count / len(sample), running, title)

    @property
    def are_sentences(self) -> bool:
        return self.words >= 5 and (self.running or not self._of_names)

    @property
    def are_phrases(self) -> bool:
        """Such as queries or short titles. Names are as long, so their case or the title must tell."""
        if _TEXT_TITLE.search(self.title):
            return self.words >= 1.5
        return self.words >= 2 and self.running and not self._of_names

    @property
    def _of_names(self) -> bool:
        return bool(_NAME_TITLE.search(self.title)) and not _TEXT_TITLE.search(self.title)
