"""The column of labels, as people type it."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from ..errors import InputError
from ..labels import Label
from ..tables.cells import UNLABELLED, label_key, normalize_text, unescape_cell
from ..tables.columns import listed
from ..tables.sheet import Sheet

MOST_CLASSES = 1000
SHORT_FORMS = {"y": "yes", "n": "no", "t": "true", "f": "false", "pos": "positive", "neg": "negative"}


def read_labels(
    sheet: Sheet,
    column: int | None,
    stated: Sequence[str],
    known: Mapping[Label, str],
    unlabelled: str | None,
    skip: str | None,
) -> tuple[list[Label | None], dict[Label, str]]:
    """Return each row's label, and the classes in order, each with its spelling.

    `stated` is --classes, and `known` an earlier file's classes. `skip` marks rows that cannot be labelled.
    It is returned as a label, but is never taken for a slip.
    """
    cells = [""] * len(sheet.lines) if column is None else sheet.cells(column)
    key_of = _keys(stated)
    allowed = set(map(key_of, stated))
    blank = {*UNLABELLED, key_of(unlabelled or "")} - (allowed - {""})
    spelling = {key_of(name): unescape_cell(name) for name in [*stated, *known.values()]}
    keys, counts = {}, Counter[Label]()
    for cell, count in Counter(cells).most_common():  # A class takes its commonest spelling.
        if (key := key_of(cell)) not in blank:
            keys[cell] = key
            counts[key] += count
            spelling.setdefault(key, unescape_cell(cell))
    del counts[key_of(skip or "")]
    if column is not None:
        if fault := _fault(sheet, column, counts, allowed, spelling):
            row = next(row for row, cell in enumerate(cells) if keys.get(cell) == fault[0])
            raise sheet.refuse(row, column, f"{unescape_cell(cells[row])!r} {fault[1]}")
        for cell, key in keys.items():
            if not stated and isinstance(key, float) and _decimals(cell) != _decimals(spelling[key]):
                problem = f"may be {spelling[key]!r} or another class; spell them alike, or list both with"
                raise sheet.refuse(cells.index(cell), column, f"{unescape_cell(cell)!r} {problem} --classes")
    textual = any(isinstance(key, str) for key in spelling)
    label: dict[Label, Label] = {key: text if textual else key for key, text in spelling.items()}
    label.update((key_of(text), name) for name, text in known.items())
    by_cell = {cell: label[key] for cell, key in keys.items()}
    order = sorted(label, key=lambda key: (isinstance(key, str), key))
    return list(map(by_cell.get, cells)), {label[key]: spelling[key] for key in order}


def _keys(stated: Sequence[str]) -> Callable[[str], Label]:
    """A cell's class is its meaning, but its exact spelling where `stated` tells two spellings apart."""
    spellings = Counter(map(label_key, set(map(unescape_cell, stated))))
    return lambda cell: unescape_cell(cell) if spellings[label_key(cell)] > 1 else label_key(cell)


def _decimals(cell: str) -> int:
    """As codes, 1.1 and 1.10 differ."""
    return len(normalize_text(cell).replace(",", ".").partition(".")[2])


def _fault(
    sheet: Sheet, column: int, counts: Counter[Label], allowed: set[Label], spelling: dict[Label, str]
) -> tuple[Label, str] | None:
    """The first label that is unlikely to be meant, and why."""
    if allowed:
        names = listed([text for key, text in spelling.items() if key in allowed])
        problem = f"is not among --classes ({names}); correct it, or list it"
        return next(((key, problem) for key in counts if key not in allowed), None)
    measured = len(counts) > 2 and any(isinstance(key, float) for key in counts)
    if measured or len(counts) > min(MOST_CLASSES, max(20, len(sheet.lines) / 2)):
        raise InputError(
            f"{sheet.name}: column {sheet.title(column)!r} has {len(counts)} different values in "
            f"{counts.total()} rows, which do not look like classes; name the column of labels with --label, "
            "or list the classes with --classes"
        )
    remedy = "correct it, or list every class with --classes"
    ranked = sorted(spelling, key=lambda key: (key in counts, -counts[key]))
    for place, key in enumerate(ranked):
        for other in ranked[:place] if key in counts else ():
            if _is_slip(key, other, counts[key], counts[other]):
                return key, f"looks like a slip for {spelling[other]!r}; {remedy}"
    words = [key for key in counts if isinstance(key, str)]
    if len(counts) - len(words) >= 2 and len(words) == 1 and 10 * counts[words[0]] <= counts.total():
        return words[0], f"is a word among labels that are numbers; {remedy}"
    return None


def _tags(label: str) -> set[str]:
    """Several tags in a cell are the same in any order."""
    return {tag.strip() for tag in re.split(r"(?<=\w) ?[#,;|+&/](?= ?\w)", label)}


def _is_slip(rare: Label, common: Label, rare_count: int, common_count: int) -> bool:
    if not isinstance(rare, str) or not isinstance(common, str):
        return False
    if SHORT_FORMS.get(rare) == common or SHORT_FORMS.get(common) == rare:
        return True
    if _tags(rare) == _tags(common):
        return True
    a, b = ("".join(c for c in normalize_text(text) if c not in " _-.,;!?'\"") for text in (rare, common))
    if [c for c in a if c.isdigit()] != [c for c in b if c.isdigit()] or any(c.isdigit() for c in a[-1:]):
        return False  # grade1 and grade2; 1-2 and 12
    if a == b:
        return bool(a) and rare[-1] != "-" != common[-1]  # A- is a grade.
    if rare_count > max(2, common_count / 10) or max(len(a), len(b)) < 3:
        return False  # Nobody makes the same slip so often.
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
