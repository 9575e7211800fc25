"""WORK: the rows of FILE with the answers so far. It is the whole state of `refal label`."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...files import (
    DRAW_COLUMN,
    ROUND_COLUMN,
    ROW_COLUMN,
    TARGET_COLUMN,
    Dataset,
    Sheet,
    check_new_path,
    row_numbers,
    split_names,
    write_table,
)
from ...files.labels import read_labels
from ...labels import Label
from ...strategies.default.find import draw, is_dry
from ...tables.cells import UNLABELLED, label_key, normalize_text, unescape_cell
from ...tables.columns import listed
from ..rounds import Search, draw_cell, read_search
from .work_file import WorkFile

KEYS = "refal_keys"
DIGITS, LETTERS = "1234567890", "abcdefghijklmoprtvwxyz"  # The others are commands.


def class_keys(names: Sequence[str], taken: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the class of each key. None that is `taken` moves, and class 0 has the key 0 if that is free."""
    keys = dict(taken or {})
    for name in names:
        is_number = not isinstance(label_key(name), str)
        choices = [name.lower(), *(LETTERS + DIGITS if is_number else DIGITS + LETTERS)]
        free = {*DIGITS, *LETTERS} - keys.keys()
        if name not in keys.values() and (key := next((key for key in choices if key in free), None)):
            keys[key] = name
    return keys


def read_keys(sheet: Sheet) -> dict[str, str]:
    """Return the keys that a table keeps. Their cell is in any row, since the table may have been sorted."""
    for row, cell in enumerate(sheet.cells_or_blanks(KEYS)):
        if not cell.strip():
            continue
        try:
            keys = json.loads(cell)
        except (ValueError, RecursionError):
            keys = None
        if not isinstance(keys, dict) or not all(map(_is_pair, keys, keys.values())):
            problem = 'this is no list of keys; write it like {"1": "spam", "2": "ham"}, or empty the cell'
            raise sheet.refuse(row, sheet.find(KEYS) or 0, problem)
        return keys
    return {}


def _is_pair(key: str, name: object) -> bool:
    return key in {*DIGITS, *LETTERS} and isinstance(name, str) and bool(name.strip())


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


def has_label_typos(cells: Sequence[str]) -> bool:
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


ORDER, SKIPPED = "refal_answer", "refal_skipped"
TEXT_SUFFIXES = ("", ".csv", ".tsv", ".txt")


class Answer(NamedTuple):
    """A row of FILE, its class or None for a skip, and its round if `find` asked for it."""

    row: int
    label: str | None
    round: int | None = None


def check_paths(file: Path, work: Path) -> None:
    """Refuse, before any work is done, what could not be resumed or would change FILE."""
    if "-" in (str(file), str(work)):
        raise InputError("FILE and WORK must be files, so that labelling can be resumed; give their names")
    if work.exists() and file.exists() and work.samefile(file):
        raise InputError(f"{work} is FILE itself, which is never changed; give --output another name")
    if work.suffix.lower() not in TEXT_SUFFIXES:
        raise InputError(f"{work} is saved after each answer, as text; give a name that ends in .csv or .tsv")
    if not work.is_file():
        check_new_path(work)


def shown_columns(table: Dataset) -> list[int]:
    """Return the columns that describe a row: not its label, nor ours, which may hold a model's guess."""
    sheet = table.sheet
    label = sheet.find(table.label_column)
    return [column for column in range(len(sheet.header)) if column != label and not sheet.is_ours(column)]


class LabelSession:
    """Opens WORK, or makes it. Rows are numbered as in FILE, however WORK has been sorted.

    `answers` are those that `refal label` took, in order, and `earlier` the other rows that have a label or
    are skipped. `keys` has the class of each key, also of one that --classes now leaves out. `draws` is
    the record of the rows that `find` drew at random.
    """

    def __init__(self, table: Dataset, path: Path, find: str | None, *, two_classes: bool) -> None:
        self.table, self.path, self.is_resumed = table, path, path.exists()
        self.classes, self._two_classes = Classes(table, find), two_classes
        if not self.is_resumed:
            read_keys(table.sheet)  # If they are damaged, no WORK is made.
            columns = {name: table.sheet.cells_or_blanks(name) for name in (ORDER, SKIPPED, KEYS)}
            write_table(table, columns | {ROW_COLUMN: row_numbers(table.sheet)}, path)
        self._file = file = WorkFile(path, table.sheet.encoding, table.label_column)
        if file.sheet.find(ORDER) is None:
            raise InputError(
                f"{path} exists, and refal label did not write it: it has no column {ORDER}; give --output "
                "another name"
            )
        self._places = _places(table, file.sheet)
        self.draws: dict[int, int] = {}
        self.keys = self.classes.recall(read_keys(file.sheet))
        order = file.sheet.cells_or_blanks(ORDER)
        numbered = [(self._number(place, order[place]), answer) for place, answer in self._read()]
        self.answers = [answer for number, answer in sorted(pair for pair in numbered if pair[0])]
        self.earlier = [answer for number, answer in numbered if not number]
        self._last_number = max((number for number, _ in numbered), default=0)
        self._last_round = max((answer.round or 0 for _, answer in numbered), default=0)
        self.counts = Counter(answer.label for _, answer in numbered)
        # A WORK from before keys were kept had them in the order of `names`.
        typed = [] if file.sheet.find(KEYS) is None else self.classes.typed
        keys = class_keys([*typed, *self.names], self.keys)
        if keys != self.keys:
            self._save(0, {}, keys)

    @property
    def names(self) -> list[str]:
        """The classes, in the order in which they got their keys."""
        used = (answer.label for answer in [*self.earlier, *self.answers] if answer.label is not None)
        names = dict.fromkeys([*self.classes.given, *used])
        keyed = [name for name in self.keys.values() if name in names]
        return list(dict.fromkeys([*keyed, *names]))

    @property
    def left(self) -> int:
        """How many rows are neither labelled nor skipped."""
        return len(self.table.labels) - self.counts.total()

    @property
    def progress(self) -> str:
        """The counts, in words."""
        skipped = f", {self.counts[None]:,} skipped" if self.counts[None] else ""
        return f"{self.counts.total() - self.counts[None]:,} labelled{skipped}, {self.left:,} left"

    def named(self, typed: str) -> str | None:
        """Return the class that is meant, or None for a skip. One that could not be learnt is refused."""
        label = self.classes.named(typed, self.names)
        used = {name for name, count in self.counts.items() if count} | {label}
        if self._two_classes and len(used - {None}) > 2:
            raise InputError(
                f"{label!r} would be a third class, and this strategy takes two; leave out --strategy"
            )
        return label

    def similar_class(self, new: str) -> str | None:
        """Return a class for which the table reader would take this new one to be a slip."""
        # The reader weighs a class by its count, though not beyond three times the other's.
        columns = {name: [name] * min(max(self.counts[name], 1), 3) + [new] for name in self.names}
        return next((name for name, cells in columns.items() if has_label_typos(cells)), None)

    def add(self, row: int, label: str | None) -> None:
        """Save an answer. Under `find` each is a round, since the rows are seen one by one."""
        target, skip = self.classes.target, self.classes.skip
        cells = {
            self.table.label_column: label or skip or "",
            ORDER: str(self._last_number + 1),
            SKIPPED: "yes" if label is None else "",
            ROUND_COLUMN: str(self._last_round + 1) if target else "",
        } | ({TARGET_COLUMN: target} if target else {})
        self._save(row, cells, class_keys([label] if label else [], self.keys))
        self.classes.recall(self.keys)  # A new class stays, even if its answer is undone.
        self._last_number += 1
        self._last_round += bool(target)
        self.answers.append(Answer(row, label, self._last_round if target else None))
        self.counts[label] += 1

    def next_random_row(self, seed: int) -> int | None:
        """Return the next row if it is to be a random one. The draw is saved before anyone sees the row."""
        answers, size = [*self.earlier, *self.answers], len(self.table.labels)
        rounds = {row: number for row, _, number in answers if number}
        is_target = {row: label == self.classes.target for row, label, _ in answers if label is not None}
        if not is_dry(rounds, is_target, size):
            return None
        rows, draws = draw(self.draws, {answer.row for answer in answers}, size, 1, seed)
        if new := draws.keys() - self.draws.keys():
            self._file.save({(self._places[row], DRAW_COLUMN): draw_cell(draws[row], size) for row in new})
            self.draws = draws
        return rows[0] if rows else None

    def undo(self) -> Answer:
        """Remove the last answer from the file, and return it."""
        emptied = [self.table.label_column, ORDER, SKIPPED, ROUND_COLUMN]
        self._save(self.answers[-1].row, dict.fromkeys(emptied, ""), self.keys)
        answer = self.answers.pop()
        self._last_number -= 1
        self._last_round -= answer.round == self._last_round
        self.counts[answer.label] -= 1
        return answer

    def _save(self, row: int, cells: Mapping[str, str], keys: dict[str, str]) -> None:
        """Write a row's cells and the keys in one step, so that no class is ever saved without its key."""
        changes = {(self._places[row], name): cell for name, cell in cells.items()}
        self._file.save(changes | {(0, KEYS): json.dumps(keys)})
        self.keys = keys

    def _read(self) -> Iterator[tuple[int, Answer]]:
        """Yield each row that has a label or is skipped, after its place in WORK."""
        file, target = self._file, self.classes.target
        labels = self.classes.read(file.sheet, self.table.label_column)
        search = read_search(file.sheet, labels, target) if target else Search({}, {}, {}, False)
        rounds, draws, columns, _ = search
        self.draws = {row: draws[place] for row, place in enumerate(self._places) if place in draws}
        skipped = file.sheet.cells_or_blanks(SKIPPED)
        file.prepare({SKIPPED: skipped, KEYS: [""] * len(skipped), **columns})
        for row, place in enumerate(self._places):
            if (label := labels[place]) is not None or skipped[place].strip():
                yield place, Answer(row, None if label == self.classes.skip else label, rounds.get(place))

    def _number(self, place: int, cell: str) -> int:
        cell, sheet = unescape_cell(cell), self._file.sheet
        if not isinstance(number := label_key(cell or "0"), int) or number < 0:
            problem = f"{cell!r} is no place in the order of answers; give 1, 2, 3 …, or leave it empty"
            raise sheet.refuse(place, sheet.find(ORDER) or 0, problem)
        return number


def _places(table: Dataset, work: Sheet) -> list[int]:
    """Return where each row of FILE is in WORK, which may have been sorted and given more columns."""
    sheet, columns = table.sheet, shown_columns(table)

    def refuse(difference: str) -> InputError:
        return InputError(
            f"{work.name} is not the work on {sheet.name}: {difference}; give --output another name or, to "
            f"go on from {work.name} as it is, give that as FILE"
        )

    named, twins = _positions(list(map(normalize_text, work.header))), []
    for column in columns:
        if not (alike := named[normalize_text(sheet.header[column])]):
            raise refuse(f"it lacks the column {sheet.title(column)!r}")
        twins.append(alike.popleft())
    if work.find(table.label_column) is None:
        raise refuse(f"it lacks the column {table.label_column!r}")
    if len(work.lines) != len(sheet.lines):
        raise refuse(f"it has {len(work.lines):,} rows, not {len(sheet.lines):,}")
    numbers = row_numbers(sheet), work.cells_or_blanks(ROW_COLUMN)
    ours, theirs = [sheet.cells(column) for column in columns], [work.cells(column) for column in twins]
    places: dict[int, int] = {}
    if work.find(ROW_COLUMN) is not None:
        _pair([*ours, numbers[0]], [*theirs, numbers[1]], places)
    if table.width is None:  # The cells are all there is to a row, so FILE too may have been sorted.
        _pair(ours, theirs, places)
    elif work.find(ROW_COLUMN) is None:
        if len(set(_rows(ours, label_key))) < len(sheet.lines):
            raise InputError(
                f"{work.name} lacks the column {ROW_COLUMN}, without which rows that look alike cannot be "
                f"matched to their features; restore it, with each row's number in {sheet.name} from 1"
            )
        _pair(ours, theirs, places)
    for row, line in enumerate(sheet.lines):
        if row not in places:
            numbered = "" if table.width is None else f", with {numbers[0][row]} as its {ROW_COLUMN}"
            raise refuse(f"it lacks the row on line {line}{numbered}")
    return [places[row] for row in range(len(sheet.lines))]


def _pair(ours: list[list[str]], theirs: list[list[str]], places: dict[int, int]) -> None:
    """Add to `places` the rows that agree in these columns: first to the letter, and then in meaning."""
    for read in (unescape_cell, label_key):  # A spreadsheet saves 18.0 as 18.
        if len(places) == len(ours[0]):
            return
        taken = set(places.values())
        free = _positions(
            None if place in taken else cells for place, cells in enumerate(_rows(theirs, read))
        )
        for row, cells in enumerate(_rows(ours, read)):
            if row not in places and free[cells]:
                places[row] = free[cells].popleft()


def _rows(columns: list[list[str]], read: Callable[[str], Label]) -> Iterator[tuple[Label, ...]]:
    return zip(*(map(read, cells) for cells in columns), strict=True)


def _positions(items: Iterable[Hashable]) -> dict[Hashable, deque[int]]:
    positions: dict[Hashable, deque[int]] = defaultdict(deque)
    for position, item in enumerate(items):
        positions[item].append(position)
    return positions
