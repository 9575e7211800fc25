"""The full-screen interface of `refal label`: what each key does, and what is shown."""

import os
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from itertools import groupby, islice

from ...errors import InputError
from ...tables.cells import normalize_text
from .choosing import RowChooser
from .console import PASTE_BEGINS, Console
from .layout import OTHER_COLUMN, at_most, flow, one_line, reading_order, row_lines, truncate, wrap
from .session import Answer, LabelSession
from .work_file import FileInUseError

IDLE_SECONDS = 0.3  # The assessment begins after this long without a key, so as not to delay quick answers.
SLOW_CHOICE = 1.0  # Keys that came during a wait of this many seconds were not meant for the next row.
COMMANDS = ["[s] skip", "[u] undo", "[?] more", "[q] quit"]
NAMING_COMMANDS = ["[Enter] take it", "[Tab] complete", "[Esc] back"]
PROMPT = "Class: "
BOLD, PLAIN = "\x1b[1m", "\x1b[m"
_CLASS_TABLE = re.compile(r"(?ms)^class +recall.*?^(?=Settled|Not settled)")  # Only the key ? shows it.


class Screen:
    """Shows one row at a time, and takes its class by a key or by a typed name."""

    def __init__(self, session: LabelSession, chooser: RowChooser, console: Console) -> None:
        self.session, self.chooser, self.console = session, chooser, console
        self.row: int | None = None  # None once every row is answered.
        self.typed: str | None = None  # The name of a class, while it is being typed.
        self.unconfirmed = ""  # A new name that needs a second Enter.
        self.message = f"Answers go to the column {session.table.label_column!r} of {session.path}."
        self.unsaved: Callable[[], None] | None = None  # The answer or undo that waits for WORK to be free.
        self.naming_key = "+" if "n" in session.keys else "n"
        self.shows_more = False
        self.scrolled = 0
        self.assessment = ""
        self.assessed: list[Answer] | None = None  # The answers of the last assessment that was begun.
        self.assessing: Future[str] | None = None
        self.assessing_since = 0.0

    def run(self) -> None:
        """Take keys until one of them quits."""
        self._advance()
        with self.console.full_screen():
            while True:
                body_height = self._draw()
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
                    self._press(key.lower(), max(1, body_height - 1))
        if self.unsaved:
            self.unsaved()  # If this last try fails, its error says that the answer was not saved.

    def _save(self, change: Callable[[], None]) -> None:
        self.unsaved = None
        try:
            change()
        except FileInUseError as error:
            self.unsaved = change
            self.message = f"Waiting to save: {error}."

    def _press(self, key: str, page: int) -> None:
        moves = {"up": -1, "down": 1, "page up": -page, "page down": page, " ": page}
        if key in moves:
            self.scrolled = max(0, self.scrolled + moves[key])
        elif key == "?" or self.shows_more:  # No answer is taken while the row is hidden.
            self.shows_more = not self.shows_more
            self.scrolled = 0
        elif key in ("u", "backspace"):
            self._save(self._undo)
        elif self.row is None:
            return
        elif key in self.session.keys:
            self._take_name(self.session.keys[key], is_confirmed=True)
        elif key == "s":
            self._save(partial(self._answer, None))
        elif key in ("n", "+"):
            self.typed = self.message = ""
        else:
            self.message = f"That key is no class. Press {self.naming_key} to name one."

    def _type(self, key: str, typed: str) -> None:
        is_confirmed = typed == self.unconfirmed
        self.unconfirmed = self.message = ""
        if key == "escape" or (key == "enter" and not typed.strip()):
            self.typed = None
        elif key == "enter":
            matches = self._completions(typed) if self.session.table.settings.classes else []
            self._take_name(matches[0] if len(matches) == 1 else typed, is_confirmed=is_confirmed)
        elif key == "tab":
            common = os.path.commonprefix(self._completions(typed))  # noqa: RUF071
            self.typed = common if normalize_text(typed) in normalize_text(common) else typed
        elif key in ("backspace", "clear"):
            self.typed = typed[:-1] if key == "backspace" else ""
        elif key.startswith(PASTE_BEGINS):
            self.typed = typed + " ".join(key.removeprefix(PASTE_BEGINS).split())
        elif len(key) == 1 and key >= " ":
            self.typed = typed + key

    def _take_name(self, typed: str, *, is_confirmed: bool) -> None:
        try:
            label = self.session.parse(typed)
        except InputError as error:
            self.message = f"{error}."
            return
        if label is not None and label not in self.session.names and not is_confirmed:
            longer = iter(self._classes_starting(label))
            if other := self.session.similar_class(label) or next(longer, None):
                self.unconfirmed = typed
                self.message = f"There is a class {one_line(other)}. Press Enter again to add this one too."
                return
        self.typed = None
        self._save(partial(self._answer, label))

    def _classes_starting(self, text: str) -> list[str]:
        return [name for name in self.session.names if normalize_text(name).startswith(normalize_text(text))]

    def _completions(self, text: str) -> list[str]:
        """Return the classes that begin with this text or, failing those, contain it."""
        containing = [name for name in self.session.names if normalize_text(text) in normalize_text(name)]
        return self._classes_starting(text) or containing

    def _answer(self, label: str | None) -> None:
        if self.row is None:
            return
        self.session.add(self.row, label)
        self.message = f"Saved: row {self.row + 1} is {one_line(label or 'skipped')}."
        began = time.monotonic()
        self._save(self._advance)  # It may save a draw. If that must wait, the answer is not given again.
        if time.monotonic() - began > SLOW_CHOICE and self.console.discard_keys():
            self.message += " Keys pressed before this row appeared were ignored."

    def _undo(self) -> None:
        if not self.session.answers:
            self.message = "There is no answer to undo."
            return
        self.row, label, _ = self.session.undo()
        self.message = f"Undone: this row was {one_line(label or 'skipped')}."
        self.scrolled = 0

    def _advance(self) -> None:
        self.row = self.chooser.next_row() if self.session.left else None
        self.scrolled = 0

    def _assess(self) -> None:
        """Collect the assessment from the background, or begin one if the answers have changed."""
        if self.assessing and self.assessing.done():
            self.assessment = self.assessing.result()
            self.assessing = None
        elif not self.assessing and self.assessed != self.session.answers:
            self.assessed = list(self.session.answers)
            self.assessing = self.chooser.background.submit(self.chooser.assess, self.assessed)
            self.assessing_since = time.monotonic()

    def _draw(self) -> int:
        """Show the heading, the part of the body that fits, and the footer. Return the body's height."""
        columns, height = self.console.size
        width = max(10, columns - 1)  # Terminals treat a line that reaches the last column differently.
        heading = f"{'Done' if self.row is None else f'Row {self.row + 1}'} · {self.session.progress}"
        if self.assessing and (spent := time.monotonic() - self.assessing_since) > 1:
            heading += f" · assessing: {spent:.0f} s"
        footer = self._footer(width, height)
        room = max(1, height - len(footer) - 3)
        body = list(islice(self._body(width), self.scrolled + room + 1))
        self.scrolled = max(0, min(self.scrolled, len(body) - room))
        above = "── more above: ↑ " if self.scrolled else ""
        below = "── more below: ↓ or space " if len(body) > self.scrolled + room else ""
        top, bottom = (text.ljust(width, "─")[:width] for text in (above, below))
        shown = (body[self.scrolled :] + [""] * room)[:room]
        lines = [BOLD + truncate(heading, width) + PLAIN, top, *shown, bottom, *footer]
        self.console.draw(lines[-height:], cursor=self.typed is not None)
        return room

    def _body(self, width: int) -> Iterator[str]:
        if self.shows_more:
            return wrap("\n".join([self.assessment, "", *self._class_items(self.session.names, 1000)]), width)
        if self.row is None:
            return wrap("Every row is labelled or skipped. Press q to quit.", width)
        # A title and an abstract have their own margin, which long names of other columns cannot widen.
        groups = groupby(self.session.cells(self.row), lambda cell: reading_order(cell[0]) == OTHER_COLUMN)
        return (line for _, cells in groups for line in row_lines(list(cells), width))

    def _footer(self, width: int, height: int) -> list[str]:
        if self.shows_more:
            return flow(["[?] back to the row", "[q] quit"], width)
        assessment = _CLASS_TABLE.sub("", self.assessment).replace("\n", " ")
        classes = self._class_items(self._completions(self.typed or ""), max(8, width - 14))
        if not classes and self.typed is None:
            classes = ["No class yet: press n and name one."]
        rest = f"… more: [{self.naming_key}] name, [?] list" if self.typed is None else "… and more"
        above = at_most(wrap(assessment, width), max(1, height // 8), width, "… [?] for the rest")
        below = [
            *flow(
                [f"[{self.naming_key}] name a class", *COMMANDS] if self.typed is None else NAMING_COMMANDS,
                width,
            ),
            *at_most(wrap(self.message, width), 3, width, "…"),
        ]
        if self.typed is not None:  # Reversed twice, so that a long name shows its end.
            below.append(PROMPT + truncate(one_line(self.typed)[::-1], width - len(PROMPT))[::-1])
        spare = height - 3 - len(above) - len(below) - len(list(islice(self._body(width), height)))
        return [*above, *at_most(flow(classes, width), max(1, (height - 6) // 3, spare), width, rest), *below]

    def _class_items(self, names: list[str], width: int) -> list[str]:
        """Return each class with its keys, if it has any, and its count."""
        key = {name: f"[{'/'.join(self.session.keys_of(name))}] " for name in self.session.keys.values()}
        counts = self.session.counts
        return [f"{key.get(name, '')}{truncate(one_line(name), width)} ({counts[name]})" for name in names]
