"""Parse a column of labels as people type it, and find the labels that are probably typos."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..labels import Label
from ..tables.cells import (
    ERROR_CELL,
    UNLABELLED,
    is_empty,
    label_key,
    listed,
    normalize_text,
    sorted_keys,
    unescape_cell,
)
from ..tables.table import Table
from ..tables.vectors import vector_length
from .sheet import Sheet

# The columns of `refal label`.
ANSWER_COLUMN, SKIPPED_COLUMN, KEYS_COLUMN = "refal_answer", "refal_skipped", "refal_keys"
SHORT_FORMS = {"y": "yes", "n": "no", "t": "true", "f": "false", "pos": "positive", "neg": "negative"}


def most_classes(rows: int) -> float:
    """Return how many different labels a table may have before --classes must list them."""
    return min(1000, max(10, rows / 4))


def likely_labels(table: Sheet, name: str) -> str | None:
    """Return the title of a column that may be the labels, in a table that has none of this name.

    It has nearly the name, or is partly filled with a few short values. So are many columns of an export,
    so if over two have empty cells, only the first and the last column count.
    """
    columns = [column for column in table.users_columns if not vector_length(table, column)]
    for column in columns:
        title = normalize_text(table.titles[column])
        if difflib.get_close_matches(normalize_text(name), [title, *re.split(r"[\W_]+", title)], cutoff=0.8):
            return table.titles[column]
    with_gaps = [column for column in columns if any(map(is_empty, set(table.cells(column))))]
    for column in with_gaps if len(with_gaps) <= 2 else (columns[-1], columns[0]):
        filled = [cell for cell in table.cells(column) if not is_empty(cell)]
        values = set(map(label_key, set(filled)))
        are_few = 0 < len(values) <= min(10, max(3, len(filled) / 2))
        are_short = all(type(value) is not float and len(str(value).split()) <= 3 for value in values)
        if are_few and are_short and len(filled) <= 0.9 * table.size and column not in table.roles:
            return table.titles[column]
    return None


def read_labels(
    table: Table,
    column: int | None,
    stated: Sequence[str],
    known: Mapping[Label, str],
    unlabelled: str | None,
    skip: str | None,
) -> tuple[list[Label | None], dict[Label, str]]:
    """Return each row's label, and the classes in order, each with its spelling.

    `stated` is --classes, and `known` an earlier file's classes. `skip` marks rows that cannot be labelled.
    It is returned as a label, but is never taken for a typo.
    """
    cells = [""] * table.size if column is None else table.cells(column)
    parsed = _Labels(
        cells, stated, list(known.values()), unlabelled or "", skip or "", _answers(table, cells)
    )
    for cell, problem in parsed.doubts():
        raise table.refuse(cells.index(cell), column or 0, f"{unescape_cell(cell)!r} {problem}")
    are_words = any(isinstance(key, str) for key in parsed.spellings)
    label: dict[Label, Label] = {key: text if are_words else key for key, text in parsed.spellings.items()}
    label.update((parsed.key(text), name) for name, text in known.items())
    by_cell = {cell: label[key] for cell, key in parsed.keys.items()}
    return list(map(by_cell.get, cells)), {label[key]: parsed.spellings[key] for key in sorted_keys(label)}


def means_no_label(cell: str) -> bool:
    """Whether a cell is empty, a word such as NA, or a spreadsheet's error."""
    return label_key(cell) in UNLABELLED or bool(ERROR_CELL.fullmatch(cell.strip()))


def _answers(table: Table, cells: list[str]) -> set[str]:
    """Return the classes that `refal label` took. A cell may have been edited since, so they need a key."""
    keys = "".join(table.cells_or_blanks(KEYS_COLUMN))
    rows = zip(
        cells, table.cells_or_blanks(ANSWER_COLUMN), table.cells_or_blanks(SKIPPED_COLUMN), strict=True
    )
    answers = {cell.strip() for cell, number, skipped in rows if number.strip() and not skipped.strip()}
    are_keys_used_up = keys.count('": "') >= 32
    return {name for name in answers if are_keys_used_up or f": {json.dumps(name)}" in keys}


def unlabelled_notes(cells: list[str], labels: list[Label | None], unlabelled: str | None) -> list[str]:
    """Return a note on the errors that were read as no label, and on such words beside empty cells."""
    words = Counter(cell.strip() for cell, label in zip(cells, labels, strict=True) if label is None)
    names = [
        f"{word} ({count})"
        for word, count in words.items()
        if word
        and label_key(word) != label_key(unlabelled or "")
        and (words[""] or ERROR_CELL.fullmatch(word))
    ]
    remedy = "If one is a class, list every class with --classes."
    return [f"Read as unlabelled: {listed(names)}. {remedy}"] if names else []


def has_label_typos(cells: Sequence[str]) -> bool:
    """Whether these labels would be refused without --classes."""
    return any(_Labels(cells, (), [], "", "", ()).doubts())


class _Labels:
    """A column's cells, grouped into classes. All the spellings of a class share a key."""

    def __init__(
        self,
        cells: Sequence[str],
        stated: Sequence[str],
        known: list[str],
        unlabelled: str,
        skip: str,
        answers: Iterable[str],
    ) -> None:
        self.rows = len(cells)
        self._stated_spellings = Counter(map(label_key, set(map(unescape_cell, stated))))
        self.allowed = set(map(self.key, stated))
        self.known = set(map(self.key, known))
        self.spellings = {self.key(name): unescape_cell(name) for name in [*stated, *known]}
        found = Counter(cells)
        blank = set(map(self.key, filter(means_no_label, found))) - self.known - set(map(self.key, answers))
        blank = {*blank, self.key(unlabelled)} - self.allowed | {""}
        self.keys = {cell: key for cell in found if (key := self.key(cell)) not in blank}
        self.counts = Counter[Label]()
        for cell in sorted(self.keys, key=lambda cell: -found[cell]):  # A class takes its commonest spelling.
            self.counts[self.keys[cell]] += found[cell]
            self.spellings.setdefault(self.keys[cell], unescape_cell(cell))
        del self.counts[self.key(skip)]

    def key(self, cell: str) -> Label:
        """Return `label_key`, or the exact spelling where --classes tells two spellings apart."""
        return unescape_cell(cell) if self._stated_spellings[label_key(cell)] > 1 else label_key(cell)

    def doubts(self) -> Iterator[tuple[str, str]]:
        """Yield the cells that are unlikely to be meant as labels, each with the reason and the remedy."""
        counts, spellings = self.counts, self.spellings
        first_cell = {key: cell for cell, key in reversed(self.keys.items())}
        if self.allowed:
            names = listed([text for key, text in spellings.items() if key in self.allowed])
            problem = f"is not among --classes ({names}); correct it, or list it"
            yield from ((first_cell[key], problem) for key in counts if key not in self.allowed)
            return
        are_measurements = len(counts) > 2 and any(isinstance(key, float) for key in counts)
        if are_measurements or len(counts.keys() - self.known) > most_classes(self.rows):
            problem = (
                f"is one of {len(counts)} different values in {self.rows} rows, which do not look like "
                "classes; name the column of labels with --label, or list the classes with --classes"
            )
            yield first_cell[next(iter(counts))], problem
        remedy = "correct it, or list every class with --classes"
        ranked = sorted(spellings, key=lambda key: (key in counts, -counts[key]))
        for place, key in enumerate(ranked):
            for other in ranked[:place] if key in counts else ():
                if _is_typo(key, other, counts[key], counts[other]):
                    yield first_cell[key], f"looks like a slip for {spellings[other]!r}; {remedy}"
        words = [key for key in counts if isinstance(key, str)]
        if len(words) == 1 and len(counts) >= 3 and 10 * counts[words[0]] <= counts.total():
            yield first_cell[words[0]], f"is a word among labels that are numbers; {remedy}"
        for cell, key in self.keys.items():
            if isinstance(key, float) and _decimals(cell) != _decimals(spellings[key]):  # 1.1 and 1.10
                remedy = "spell them alike, or list both with --classes"
                yield cell, f"may be {spellings[key]!r} or another class; {remedy}"


def _decimals(cell: str) -> int:
    return len(normalize_text(cell).replace(",", ".").partition(".")[2])


def _tags(label: str) -> set[str]:
    """Split a label such as `a; b` into its tags, whose order does not matter."""
    return {tag.strip() for tag in re.split(r"(?<=\w) ?[#,;|+&/](?= ?\w)", label)}


def _is_typo(rare: Label, common: Label, rare_count: int, common_count: int) -> bool:
    """Whether `rare` is `common` shortened, punctuated otherwise, or with one letter wrong or two swapped."""
    if not isinstance(rare, str) or not isinstance(common, str):
        return False
    if SHORT_FORMS.get(rare) == common or SHORT_FORMS.get(common) == rare or _tags(rare) == _tags(common):
        return True
    a, b = ("".join(c for c in normalize_text(text) if c not in " _-.,;!?'\"") for text in (rare, common))
    if [c for c in a if c.isdigit()] != [c for c in b if c.isdigit()] or any(c.isdigit() for c in a[-1:]):
        return False  # grade1 and grade2; 1-2 and 12
    if a == b:
        return bool(a) and rare[-1] != "-" != common[-1]  # A- is a grade.
    if rare_count > max(2, common_count / 10) or max(len(a), len(b)) < 3:
        return False  # Too common or too short to be a typo.
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    while a and b and a[-1] == b[-1]:
        a, b = a[:-1], b[:-1]
    if len(a) == len(b) == 1:  # cat and car, or type a and type b, are as likely to be two classes.
        last_word = min(len(text.replace("_", " ").replace("-", " ").split()[-1]) for text in (rare, common))
        lettered = rare[:-1] == common[:-1] and max(a, b) <= "f"
        return last_word > 3 and not lettered and a.isalpha() and common_count >= 3 * rare_count
    if len(a) + len(b) == 1:
        return (a + b).isalpha()
    return len(a) == 2 and a == b[::-1]
