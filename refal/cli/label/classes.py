"""The classes as text, and what a typed name stands for."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...errors import InputError
from ...files import Dataset, Sheet, split_names
from ...files.labels import read_labels
from ...tables.cells import UNLABELLED, label_key, unescape_cell
from ...tables.columns import listed


class Classes:
    """`given` are those of FILE and the options. `target` is that of --find, and `skip` that of --skip."""

    def __init__(self, table: Dataset, find: str | None) -> None:
        self._options, self._encoding = table.settings, table.sheet.encoding
        self._stated = list(table.spellings.values())
        skip = self._options.skip
        self.skip = (_among(self._stated, skip) or unescape_cell(skip)) if skip else None
        self.given = [name for name in self._stated if name != self.skip]
        self.target = None if find is None else self.named(find, self.given)
        if find is not None and self.target is None:
            raise InputError(f"--find {find!r} is no class; name the label of the rows to look for")
        if self.target and self.target not in self.given:
            self.given.append(self.target)

    @property
    def typed(self) -> list[str]:
        """The classes of --classes, in the order typed."""
        names = (name for option in self._options.classes for name in split_names(option))
        return [known for name in names if (known := _among(self.given, name))]

    def recall(self, keys: Mapping[str, str]) -> dict[str, str]:
        """Return WORK's keys with the classes as now spelt. Without --classes, those count as given."""
        recalled = {}
        for key, name in keys.items():
            known = _among(self.given, name)
            recalled[key] = name if known is None or known in keys.values() else known
        if not self._options.classes:
            names = (name for name in recalled.values() if label_key(name) != label_key(self.skip or ""))
            self.given = list(dict.fromkeys([*self.given, *names]))
        return recalled

    def named(self, typed: str, names: Sequence[str]) -> str | None:
        """Return the one of `names` that is meant, or else a new class; None for a text that is no label."""
        if known := _among(names, typed):
            return known
        name = unescape_cell(typed)
        if self._is_blank(name) or label_key(name) == label_key(self.skip or ""):
            return None
        if self._options.classes:
            raise InputError(f"{name!r} is not among --classes ({listed(self.given)}); correct or list it")
        if any(character < " " or "\x7f" <= character < "\xa0" for character in name):
            raise InputError(f"{name!r} has a control character; type the class without it")
        try:
            name.encode(self._encoding)
        except UnicodeError:
            raise InputError(f"{name!r} cannot be written in {self._encoding}; choose another name") from None
        return name

    def read(self, sheet: Sheet, title: str) -> list[str | None]:
        """Return WORK's labels. Its classes were confirmed when typed, so none is taken for a slip."""
        column, options = sheet.find(title) or 0, self._options
        stated = [*self.given, *([self.skip] if self.skip else [])]
        for cell, _ in [] if options.classes else Counter(sheet.cells(column)).most_common():
            if not self._is_blank(cell) and not _among(stated, cell):
                stated.append(unescape_cell(cell))
        labels, spellings = read_labels(sheet, column, stated, {}, options.unlabelled, options.skip)
        return [None if label is None else spellings[label] for label in labels]

    def _is_blank(self, text: str) -> bool:
        return label_key(text) in {*UNLABELLED, label_key(self._options.unlabelled or "")}


def is_doubted(cells: Sequence[str]) -> bool:
    """Whether `suggest` and `predict` would read these labels only with --classes."""
    sheet = Sheet("", ["label"], [["\0".join(cells)]], list(range(len(cells))))
    try:
        read_labels(sheet, 0, (), {}, None, None)
    except InputError:
        return True
    return False


def _among(names: Sequence[str], typed: str) -> str | None:
    if unescape_cell(typed) in names:
        return unescape_cell(typed)
    meant = label_key(typed)
    return next((name for name in names if label_key(name) == meant), None)
