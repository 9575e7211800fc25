"""Labelling by keys, on a screen of its own."""

import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from itertools import takewhile

from ...errors import InputError
from ...tables.cells import normalize_text
from ..terminal import progress_line
from .choosing import RowChooser
from .console import PASTE_BEGINS, Console
from .layout import (
    NAME_WIDTH,
    Fields,
    Page,
    at_most,
    class_items,
    display_width,
    flow,
    one_line,
    page,
    row_lines,
    truncate,
    wrap,
)
from .session import LabelSession
from .work_file import FileInUseError

IDLE_SECONDS = 0.3  # Seconds without a key, after which the assessment is begun.
SLOW_CHOICE = 1.0  # After a wait this long, keys that came meanwhile were not meant for the next row.
COMMANDS = ["[n] name a class", "[s] skip", "[u] undo", "[?] more", "[q] quit"]
NAMING = ["[Enter] take it", "[Tab] complete", "[Esc] back"]
_CLASS_TABLE = re.compile(r"(?ms)^class +recall.*?^(?=Settled|Not settled)")  # It is left to the key ?.


class Screen:
    """`row` is the one that is shown, if any is left. `typed` is a class's name, while one is being typed."""

    def __init__(self, session: LabelSession, chooser: RowChooser, console: Console) -> None:
        self.session, self.chooser, self.console, self.fields = (
            session,
            chooser,
            console,
            Fields(session.table),
        )
        self.row: int | None = None
        self.typed: str | None = None
        self.questioned = ""  # The new name that a second Enter confirms.
        self.message = f"Answers go to the column {session.table.label_column!r} of {session.path}."
        self.unsaved: Callable[[], None] | None = None  # The answer or undo that waits for WORK to be free.
        self.shows_more = False
        self.scrolled = 0
        self.assessment, self.is_assessed = "", False
        self.assessing: Future[str] | None = None
        self.assessed_answers = list(session.answers)
        self.assessing_since = 0.0

    def run(self) -> None:
        """Take keys until one of them quits."""
        self._advance()
        with self.console.full_screen():
            while True:
                shown = self._page()
                self.scrolled = shown.scrolled
                self.console.draw(shown.lines, cursor=self.typed is not None)
                key = self.console.key(IDLE_SECONDS / 3 if self.assessing else IDLE_SECONDS)
                if key == "end" or (key in ("q", "Q") and self.typed is None):
                    break
                if self.unsaved:
                    self._save(self.unsaved)
                elif key is None:
                    self._assess()
                elif self.typed is not None:
                    self._type(key, self.typed)
                else:
                    self._press(key.lower(), shown.room)
        if self.unsaved:
            self.unsaved()  # A last try, whose error tells that it was not saved.

    def _save(self, change: Callable[[], None]) -> None:
        try:
            change()
            self.unsaved = None
        except FileInUseError as error:
            self.unsaved = change
            self.message = f"Waiting to save: {error}."

    def _press(self, key: str, room: int) -> None:
        keys, leap = self.session.keys, max(1, room - 1)
        moves = {"up": -1, "down": 1, "page up": -leap, "page down": leap, " ": leap}
        if key in moves:
            self.scrolled = max(0, self.scrolled + moves[key])
        elif key == "?" or self.shows_more:  # No answer is taken while the row is hidden.
            self.shows_more, self.scrolled = not self.shows_more, 0
        elif key in ("u", "backspace"):
            self._save(self._undo)
        elif self.row is None:
            return
        elif key in keys:
            self._take_name(keys[key], is_confirmed=True)
        elif key == "s":
            self._save(partial(self._answer, None))
        elif key == "n":
            self.typed, self.message = "", ""
        else:
            self.message = "That key is no class. Press n to name one."

    def _type(self, key: str, typed: str) -> None:
        questioned, self.questioned, self.message = self.questioned, "", ""
        if key == "escape" or (key == "enter" and not typed.strip()):
            self.typed = None
        elif key == "enter":
            self._take_name(typed, is_confirmed=typed == questioned)
        elif key == "tab":
            common = _common_start(self._matches(typed))
            self.typed = common if normalize_text(typed) in normalize_text(common) else typed
        elif key in ("backspace", "clear"):
            self.typed = typed[:-1] if key == "backspace" else ""
        elif key.startswith(PASTE_BEGINS):
            self.typed = typed + " ".join(key.removeprefix(PASTE_BEGINS).split())
        elif len(key) == 1 and key >= " ":
            self.typed = typed + key

    def _take_name(self, typed: str, *, is_confirmed: bool) -> None:
        try:
            label = self.session.named(typed)
        except InputError as error:
            self.message = f"{error}."
            return
        if label is not None and label not in self.session.names and not is_confirmed:
            begun = (
                name for name in self.session.names if normalize_text(name).startswith(normalize_text(label))
            )
            if other := self.session.similar_class(label) or next(begun, None):
                self.questioned = typed
                self.message = f"There is a class {one_line(other)}. Press Enter again to add this one too."
                return
        self.typed = None
        self._save(partial(self._answer, label))

    def _matches(self, typed: str) -> list[str]:
        """The classes that begin with this text or, failing those, contain it."""
        names, part = self.session.names, normalize_text(typed)
        begun = [name for name in names if normalize_text(name).startswith(part)]
        return begun or [name for name in names if part in normalize_text(name)]

    def _answer(self, label: str | None) -> None:
        if self.row is None:
            return
        self.session.add(self.row, label)
        self.message = f"Saved: row {self.row + 1} is {one_line(label or 'skipped')}."
        began = time.monotonic()
        self._advance()
        if time.monotonic() - began > SLOW_CHOICE and self.console.discard_keys():
            self.message += " Keys pressed before this row appeared were ignored."

    def _undo(self) -> None:
        if not self.session.answers:
            self.message = "There is no answer to undo."
            return
        self.row, label, _ = self.session.undo()
        self.message = f"Undone: this row was {one_line(label or 'skipped')}."
        self.scrolled, self.is_assessed = 0, False

    def _advance(self) -> None:
        with progress_line("Choosing the next row"):
            self.row = self.chooser.next_row(self.session.answers) if self.session.left else None
        self.scrolled, self.is_assessed = 0, False

    def _assess(self) -> None:
        if self.assessing and self.assessing.done():
            self.assessment, self.assessing = self.assessing.result(), None
            self.is_assessed = self.assessed_answers == self.session.answers
        elif not self.assessing and not self.is_assessed:
            self.assessed_answers, self.assessing_since = list(self.session.answers), time.monotonic()
            self.assessing = self.chooser.assess_later(self.assessed_answers)

    def _page(self) -> Page:
        columns, height = self.console.size
        width = max(10, columns - 1)  # Terminals differ over a line that reaches the last column.
        heading = f"{'Done' if self.row is None else f'Row {self.row + 1}'} · {self.session.progress}"
        if self.assessing and (spent := time.monotonic() - self.assessing_since) > 1:
            heading += f" · assessing: {spent:.0f} s"
        return page(heading, self._body(width), self._footer(width, height), self.scrolled, (width, height))

    def _body(self, width: int) -> Iterator[str]:
        if self.shows_more:
            yield from wrap(self.assessment + "\n", width)
            for item in class_items(self.session, 1000):
                yield from wrap(item, width)
        elif self.row is None:
            yield from wrap("Every row is labelled or skipped. Press q to quit.", width)
        else:
            yield from row_lines(self.fields[self.row], width)

    def _footer(self, width: int, height: int) -> list[str]:
        if self.shows_more:
            return flow(["[?] back to the row", "[q] quit"], width)
        sentences = _CLASS_TABLE.sub("", self.assessment).replace("\n", " ")
        names = self.session.names
        items = dict(zip(names, class_items(self.session, NAME_WIDTH), strict=True))
        listed = [items[name] for name in self._matches(self.typed or "")]
        if not names:
            listed = ["No class yet: press n and name one."] if self.typed is None else []
        rest = "… more: [n] name, [?] list" if self.typed is None else "… and more"
        lines = [
            *at_most(list(wrap(sentences, width)), max(1, height // 8), width, "… [?] for the rest"),
            *at_most(flow(listed, width), max(1, (height - 6) // 3), width, rest),
            *flow(COMMANDS if self.typed is None else NAMING, width),
            *at_most(list(wrap(self.message, width)), 3, width, "…"),
        ]
        return lines if self.typed is None else [*lines, _prompt(self.typed, width)]


def _common_start(names: list[str]) -> str:
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in alike)


def _prompt(typed: str, width: int) -> str:
    """A name that is too long for the line shows its end."""
    name = one_line(typed)
    room = width - display_width("Class: ")
    return "Class: " + truncate(name[::-1], room)[::-1]
