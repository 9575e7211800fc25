"""Text for people: settings as Python and the command line spell them, aligned tables, and safe cells."""

from collections.abc import Sequence


class Advice(str):
    """The text for Python, which also carries the text for the command line. Join pieces with `+`.

    It is the message of an error, or a notice. `for_command` returns the command line's text.
    """

    command: str

    def __new__(cls, python: str, command: str | None = None) -> "Advice":
        advice = super().__new__(cls, python)
        advice.command = python if command is None else command
        return advice

    def __add__(self, other: str) -> "Advice":
        return Advice(f"{self}{other}", self.command + for_command(other))

    def __radd__(self, other: str) -> "Advice":
        return Advice(f"{other}{self}", for_command(other) + self.command)


def setting(name: str, value: str | int | list[str] | None = None) -> Advice:
    """Name a setting, and perhaps the value to give it. A list is of columns or labels."""
    option = "--" + name.replace("_", "-")
    if value is None:
        return Advice(name, option)
    typed = repr(",".join(value)) if isinstance(value, list) else value
    return Advice(f"{name}={value!r}", f"{option} {typed}")


def for_command(message: object) -> str:
    """Return a text, or an error's message, with its settings spelt as options."""
    if isinstance(message, Exception) and len(message.args) == 1 and isinstance(message.args[0], Advice):
        message = message.args[0]
    return message.command if isinstance(message, Advice) else str(message)


def align(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """Lay out rows of cells: the first `text_columns` flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i]) for i, cell in enumerate(row)
        )
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)


def escape_controls(text: str) -> str:
    """Return the text with its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
