"""What the commands get from a file, and how its columns became features."""

from collections import Counter
from dataclasses import dataclass, field

from .._numerics.arrays import Mask, Matrix
from ..labels import Label
from ..tables.cells import label_key, unescape_cell
from ..tables.columns import TEXT
from ..tables.encoder import Encoded, Encoder, documents
from ..tables.settings import Settings
from ..tables.sheet import Sheet

ROW_COLUMN = "refal_row"  # Each row's place in a separate file of features, counted from 1.
ROUND_COLUMN = "refal_round"  # When `find` asked for a row.
TARGET_COLUMN = "refal_find"  # In search of what.
DRAW_COLUMN = "refal_draw"  # Its place among the random draws.


@dataclass
class Layout:
    """How a file became features, kept so that a second file can be read in the same way."""

    options: Settings = field(default_factory=Settings)
    encoder: Encoder | None = None  # Unless the features come from an array or a LIBSVM file.
    decimal: str = "."
    width: int | None = None  # Of features that come from an array or a LIBSVM file.
    index_base: int = 1


@dataclass(frozen=True)
class Dataset:
    """Row i of X, `labels`, `lines` and each identifier is the file's data row i + 1."""

    X: Matrix
    labels: list[Label | None]  # None where a row is unlabelled.
    spellings: dict[Label, str]  # Each class as the user spelt it.
    label_column: str
    identifiers: dict[str, list[str]]  # Each identifier column's cells.
    notes: list[str]  # Which columns were used, encoded, filled or left out.
    layout: Layout
    sheet: Sheet
    gaps: dict[int, Mask] | None = None  # As in `Encoded`.

    @property
    def classes(self) -> list[Label]:
        """In order: those that occur, and those that --classes lists."""
        return list(self.spellings)

    @property
    def name(self) -> str:
        return self.sheet.name

    @property
    def lines(self) -> list[int]:
        """The line on which each row begins."""
        return self.sheet.lines

    @property
    def encoded(self) -> Encoded:
        """What to give a learner or an experiment."""
        return Encoded(self.X, self.layout.encoder, self.notes, lines=self.lines, gaps=self.gaps)

    @property
    def texts(self) -> list[str]:
        """Each row's text, or nothing if no column is text."""
        features = self.layout.encoder.features if self.layout.encoder else ()
        names = {feature.name for feature in features if feature.kind == TEXT}
        return documents(
            self.sheet, [i for i in range(len(self.sheet.header)) if self.sheet.title(i) in names]
        )

    @property
    def summary(self) -> list[str]:
        """A few lines that tell the user what was read."""
        counts = Counter(self.labels)
        classes = (
            ", ".join(f"{text} ({counts[label]})" for label, text in self.spellings.items()) or "none yet"
        )
        return [
            f"Rows: {len(self.labels)}, of which {counts[None]} unlabelled. "
            f"Labels in {self.label_column!r}: {classes}.",
            *self.notes,
        ]

    def find_label(self, text: str) -> Label | None:
        """The class that `text` is a spelling of, if there is one."""
        alike = [
            label for label, spelling in self.spellings.items() if label_key(spelling) == label_key(text)
        ]
        exact = [label for label in alike if self.spellings[label] == unescape_cell(text)]
        return next(iter(exact or alike), None)

    @property
    def settings(self) -> Settings:
        return self.layout.options

    @property
    def encoder(self) -> Encoder | None:
        return self.layout.encoder

    @property
    def width(self) -> int | None:
        return self.layout.width

    @property
    def index_base(self) -> int:
        return self.layout.index_base
