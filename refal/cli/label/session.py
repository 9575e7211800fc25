"""The state of `refal label`: the classes, their keys and the answers so far. All of it is kept in WORK."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ... import files
from ...errors import InputError
from ...files import Dataset, Sheet
from ...files.labels import (
    ANSWER_COLUMN,
    KEYS_COLUMN,
    SKIPPED_COLUMN,
    has_label_typos,
    means_no_label,
    read_labels,
)
from ...files.reader import DRAW_COLUMN, ROUND_COLUMN, ROW_COLUMN, TARGET_COLUMN, split_names
from ...files.sheet import Cells
from ...files.writer import row_numbers
from ...labels import Label
from ...strategies.default.find import draw, is_dry
from ...tables.cells import label_key, listed, unescape_cell
from ...tables.columns import TEXT
from ..labelling import Search, draw_cell, read_search
from .layout import reading_order
from .work_file import WorkFile, match_rows, shown_columns

DIGITS, LETTERS = "1234567890", "abcdefghijklmoprtvwxyz"  # The other letters are commands.
OPPOSITES = {"yes": "no", "y": "n", "true": "false", "1": "0", "include": "exclude"}


class Answer(NamedTuple):
    """A row of FILE, its class or None for a skip, and its round under --find."""

    row: int
    label: str | None
    round: int | None = None


class LabelSession:
    """Opens WORK, or creates it. Rows are numbered as in FILE, however WORK has been sorted.

    Attributes
    ----------
    answers, earlier : list of Answer
        Those that `refal label` took, in order; and the other rows that have a label or are skipped.
    target, skip : str or None
        The labels of --find and --skip.
    keys : dict
        The class of each key, even if --classes now leaves it out.
    draws : dict
        The record of the rows that --find drew at random, as in `ActiveLearner.draws`.
    """

    def __init__(self, table: Dataset, path: Path, find: str | None, *, two_classes: bool) -> None:
        self.table, self.path, self._two_classes = table, path, two_classes
        self.is_resumed = path.exists()
        self._shown = [(table.sheet.titles[i], Cells(table.sheet.blocks(i))) for i in shown_columns(table)]
        kinds = table.encoder.columns if table.encoder else {}
        self._shown.sort(key=lambda shown: (reading_order(shown[0]), kinds.get(shown[0]) != TEXT))
        if table.settings.use:  # The other columns follow those that the model sees.
            self._shown.sort(key=lambda shown: shown[0] in table.encoded.left_out)
        skip, spellings = table.settings.skip, list(table.spellings.values())
        self.skip = (_matching(spellings, skip) or unescape_cell(skip)) if skip else None
        self._classes = [name for name in spellings if name != self.skip]
        self.target = None if find is None else self._class_named(find, self._classes)
        if find is not None and self.target is None:
            raise InputError(f"--find {find!r} is no class; name the label of the rows to look for")
        if self.target and self.target not in self._classes:
            self._classes.append(self.target)
        if not self.is_resumed:
            _read_keys(table.sheet)  # Refuse damaged keys before WORK is created.
            columns = {
                name: table.sheet.cells_or_blanks(name)
                for name in (ANSWER_COLUMN, SKIPPED_COLUMN, KEYS_COLUMN)
            }
            files.write_table(table, columns | {ROW_COLUMN: row_numbers(table.sheet)}, path)
        self._file = WorkFile(path, table.sheet.encoding, table.label_column)
        work = self._file.sheet
        if work.find(ANSWER_COLUMN) is None:
            problem = f"{path} exists, and refal label did not write it: it has no column {ANSWER_COLUMN}"
            raise InputError(f"{problem}; give --output another name")
        self._places = match_rows(table, work)
        self.keys = self._adopt_keys(_read_keys(work))
        self._read_answers(work)
        # Keys follow the order of --classes, except in a WORK of a release that kept no keys.
        typed = (name for option in table.settings.classes for name in split_names(option))
        keeps_keys = work.find(KEYS_COLUMN) is not None
        first = [_matching(self._classes, name) for name in typed if keeps_keys]
        needs_opposite = self.names == [self.target] and not table.settings.classes
        opposite = OPPOSITES.get(str(find).lower(), "other")
        if needs_opposite and (other := self._class_named(opposite, self.names)):
            self._classes.append(other)
        names = list(dict.fromkeys([*filter(None, first), *self.names]))
        initials = self._new_initials(names) if keeps_keys and (first or needs_opposite) else {}
        keys = class_keys(names, self.keys | dict.fromkeys(initials, "")) | initials  # "" reserves a key.
        if keys != self.keys:
            self._save(0, {}, keys)

    def _new_initials(self, names: list[str]) -> dict[str, str]:
        """Return the classes by their first letters, if each has its own and none has had another meaning."""
        initials = {name.lower()[0]: name for name in names}
        taken = ({"n": "the command"} if self.answers else {}) | self.keys
        free = [key for key, name in initials.items() if _is_letter(key) and taken.get(key, name) == name]
        return {key: initials[key] for key in free if len(free) == len(names) and key not in self.keys}

    def keys_of(self, name: str) -> list[str]:
        return sorted(key for key, keyed in self.keys.items() if keyed == name)

    def _read_answers(self, work: Sheet) -> None:
        labels = self._read_labels(work)
        search = read_search(work, labels, self.target) if self.target else Search({}, {}, {}, False)
        order, skipped = work.cells_or_blanks(ANSWER_COLUMN), work.cells_or_blanks(SKIPPED_COLUMN)
        self._file.set_columns({SKIPPED_COLUMN: skipped, KEYS_COLUMN: [""] * len(skipped), **search.columns})
        self.draws: dict[int, int] = {}
        numbered = []
        for row, place in enumerate(self._places):
            if place in search.draws:
                self.draws[row] = search.draws[place]
            if (label := labels[place]) is not None or skipped[place].strip():
                answer = Answer(row, None if label == self.skip else label, search.rounds.get(place))
                numbered.append((_answer_number(work, place, order[place]), answer))
        self.answers = [answer for number, answer in sorted(numbered) if number]
        self.earlier = [answer for number, answer in numbered if not number]
        self._last_number = max((number for number, _ in numbered), default=0)
        self._last_round = max((answer.round or 0 for _, answer in numbered), default=0)
        self.counts = Counter(answer.label for _, answer in numbered)

    @property
    def names(self) -> list[str]:
        """The classes, in the order in which they got their keys."""
        used = (answer.label for answer in [*self.earlier, *self.answers] if answer.label is not None)
        names = dict.fromkeys([*self._classes, *used])
        keyed = [name for name in self.keys.values() if name in names]
        return list(dict.fromkeys([*keyed, *names]))

    @property
    def left(self) -> int:
        """How many rows are neither labelled nor skipped."""
        return len(self.table.labels) - self.counts.total()

    @property
    def progress(self) -> str:
        """How many rows are labelled, skipped and left, in words."""
        skipped = f", {self.counts[None]:,} skipped" if self.counts[None] else ""
        return f"{self.counts.total() - self.counts[None]:,} labelled{skipped}, {self.left:,} left"

    def cells(self, row: int) -> list[tuple[str, str]]:
        """Return the title and the text of each cell to show for a row. Empty cells are left out."""
        return [(title, cell) for title, cells in self._shown if (cell := unescape_cell(cells[row]))]

    def table_before_answers(self) -> Dataset:
        """Return the table with the `earlier` labels. All are text, since a new class may be a word."""
        earlier = {answer.row: answer.label for answer in self.earlier}
        labels: list[Label | None] = [earlier.get(row) for row in range(len(self.table.labels))]
        spellings = {name: str(name) for name in [*labels, self.target] if name}
        return replace(self.table, labels=labels, spellings=spellings)

    def count_differences(self) -> int:
        """Return how many labels of FILE differ from those in WORK."""
        kept = {answer.row: answer.label for answer in [*self.earlier, *self.answers]}
        own = ((row, label) for row, label in enumerate(self.table.labels) if label is not None)
        return sum(self.table.spellings[label] not in (kept.get(row), self.skip) for row, label in own)

    def parse(self, typed: str) -> str | None:
        """Return the class that a typed name means, or None for a skip. Refuse one that cannot be learnt."""
        key = typed.strip().lower()
        keyed = self.keys.get(key, "")
        is_initial = key.isalpha() and keyed.lower().startswith(key) and len(self.keys_of(keyed)) > 1
        label = _matching(self.names, typed) or self._class_named(keyed if is_initial else typed, self.names)
        if self._two_classes and len({*+self.counts, label} - {None}) > 2:
            problem = f"{label!r} would be a third class, and this strategy takes two"
            raise InputError(f"{problem}; leave out --strategy")
        return label

    def similar_class(self, new: str) -> str | None:
        """Return a class for which the table reader would take this new one to be a typo."""
        # The reader weighs a class by its count, though not beyond three times the other's.
        columns = {name: [name] * min(max(self.counts[name], 1), 3) + [new] for name in self.names}
        return next((name for name, cells in columns.items() if has_label_typos(cells)), None)

    def add(self, row: int, label: str | None) -> None:
        """Save an answer. Under --find each one is a round, since the rows are seen one by one."""
        answer = Answer(row, label, self._last_round + 1 if self.target else None)
        cells = {
            self.table.label_column: label or self.skip or "",
            ANSWER_COLUMN: str(self._last_number + 1),
            SKIPPED_COLUMN: "yes" if label is None else "",
            ROUND_COLUMN: str(answer.round or ""),
        } | ({TARGET_COLUMN: self.target} if self.target else {})
        self._save(row, cells, class_keys([label] if label else [], self.keys))
        self._adopt_keys(self.keys)  # A new class stays, even if its answer is undone.
        self._last_number += 1
        self._last_round = answer.round or self._last_round
        self.answers.append(answer)
        self.counts[label] += 1

    def undo(self) -> Answer:
        """Remove the last answer from WORK, and return it."""
        emptied = [self.table.label_column, ANSWER_COLUMN, SKIPPED_COLUMN, ROUND_COLUMN]
        self._save(self.answers[-1].row, dict.fromkeys(emptied, ""), self.keys)
        answer = self.answers.pop()
        self._last_number -= 1
        self._last_round -= answer.round == self._last_round
        self.counts[answer.label] -= 1
        return answer

    def next_random_row(self, seed: int) -> int | None:
        """Return the next row if it is to be a random one. The draw is saved before anyone sees the row."""
        answers = [*self.earlier, *self.answers]
        size = len(self.table.labels)
        rounds = {row: number for row, _, number in answers if number}
        is_target = {row: label == self.target for row, label, _ in answers if label is not None}
        if not is_dry(rounds, is_target, size):
            return None
        rows, draws = draw(self.draws, {answer.row for answer in answers}, size, 1, seed)
        if new := draws.keys() - self.draws.keys():
            self._file.save({(self._places[row], DRAW_COLUMN): draw_cell(draws[row], size) for row in new})
            self.draws = draws
        return rows[0] if rows else None

    def _save(self, row: int, cells: Mapping[str, str], keys: dict[str, str]) -> None:
        """Write a row's cells and the keys in one step, so that no class is saved without its key."""
        changes = {(self._places[row], name): cell for name, cell in cells.items()}
        self._file.save(changes | {(0, KEYS_COLUMN): json.dumps(keys)})
        self.keys = keys

    def _read_labels(self, work: Sheet) -> list[str | None]:
        """Return WORK's labels. Its classes were confirmed when typed, so none is taken for a typo."""
        column = work.find(self.table.label_column) or 0
        settings = self.table.settings
        stated = [*self._classes, *([self.skip] if self.skip else [])]
        for cell, _ in [] if settings.classes else Counter(work.cells(column)).most_common():
            if not self._is_unlabelled(cell) and not _matching(stated, cell):
                stated.append(unescape_cell(cell))
        labels, spellings = read_labels(work, column, stated, {}, settings.unlabelled, settings.skip)
        return [None if label is None else spellings[label] for label in labels]

    def _adopt_keys(self, keys: Mapping[str, str]) -> dict[str, str]:
        """Return the keys with their classes as now spelt. Without --classes, add those classes to ours."""
        respelt = {}
        for key, name in keys.items():
            known = _matching(self._classes, name)
            respelt[key] = name if known is None or known in keys.values() else known
        if not self.table.settings.classes:
            names = (name for name in respelt.values() if label_key(name) != label_key(self.skip or ""))
            self._classes = list(dict.fromkeys([*self._classes, *names]))
        return respelt

    def _class_named(self, typed: str, names: Sequence[str]) -> str | None:
        """Return the one of `names` that is meant, or else a new class; None for a text that is no label."""
        if known := _matching(names, typed):
            return known
        name = unescape_cell(typed)
        if self._is_unlabelled(name) or label_key(name) == label_key(self.skip or ""):
            return None
        if self.table.settings.classes:
            raise InputError(f"{name!r} is not among --classes ({listed(self._classes)}); correct or list it")
        if any(character < " " or "\x7f" <= character < "\xa0" for character in name):
            raise InputError(f"{name!r} has a control character; type the class without it")
        try:
            name.encode(encoding := self.table.sheet.encoding)
        except UnicodeError:
            raise InputError(f"{name!r} cannot be written in {encoding}; choose another name") from None
        return name

    def _is_unlabelled(self, text: str) -> bool:
        return means_no_label(text) or label_key(text) == label_key(self.table.settings.unlabelled or "")


def class_keys(names: Sequence[str], taken: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the class of each key. Keys that are `taken` stay, and class 0 gets the key 0 if it is free."""
    keys = dict(taken or {})
    for name in names:
        is_number = not isinstance(label_key(name), str)
        choices = [name.lower(), *(LETTERS + DIGITS if is_number else DIGITS + LETTERS)]
        free = {*DIGITS, *LETTERS} - keys.keys()
        if name not in keys.values() and (key := next((key for key in choices if key in free), None)):
            keys[key] = name
    return keys


def _is_letter(key: str) -> bool:
    """Return whether a key is a letter that a class may have."""
    return len(key) == 1 and key.islower() and key not in "suq"


def _read_keys(sheet: Sheet) -> dict[str, str]:
    """Return the keys that a table keeps. Their cell may be in any row, since the table may be sorted."""
    for row, cell in enumerate(sheet.cells_or_blanks(KEYS_COLUMN)):
        if not cell.strip():
            continue
        try:
            keys = json.loads(cell)
            if all((key in set(DIGITS) or _is_letter(key)) and name.strip() for key, name in keys.items()):
                return dict(keys)
        except (ValueError, RecursionError, AttributeError):  # Not JSON, or not an object of strings.
            pass
        problem = 'this is no list of keys; write it like {"1": "spam", "2": "ham"}, or empty the cell'
        raise sheet.refuse(row, sheet.find(KEYS_COLUMN) or 0, problem)
    return {}


def _answer_number(work: Sheet, place: int, cell: str) -> int:
    """Return a row's place in the order of answers, or 0 if `refal label` did not take its label."""
    cell = unescape_cell(cell)
    if not isinstance(number := label_key(cell or "0"), int) or number < 0:
        problem = f"{cell!r} is no place in the order of answers; give 1, 2, 3 …, or leave it empty"
        raise work.refuse(place, work.find(ANSWER_COLUMN) or 0, problem)
    return number


def _matching(names: Sequence[str], typed: str) -> str | None:
    """Return the name that is spelt as `typed` or, failing that, is the same label."""
    if unescape_cell(typed) in names:
        return unescape_cell(typed)
    meant = label_key(typed)
    return next((name for name in names if label_key(name) == meant), None)
