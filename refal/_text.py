"""Text for people to read."""

from collections.abc import Sequence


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


def harmless(text: str) -> str:
    """Return the text with its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
