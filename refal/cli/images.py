"""The images that a column of a table names."""

from pathlib import Path
from typing import Any

import numpy as np

from ..files import Sheet
from ..tables.cells import unescape_cell
from .terminal import progress_line

MOST_PIXELS = (1024, 1024)  # Models look at fewer, and a batch of whole photographs would fill the memory.


class Images:
    """Each row's image, read when it is asked for. All are tried first, so that a bad one is found early."""

    def __init__(self, sheet: Sheet, name: str, folder: Path) -> None:
        self.sheet = sheet
        self.column = sheet.titles.index(name)
        self.paths = [folder / unescape_cell(cell) for cell in sheet.cells(self.column)]
        with progress_line("Checking", "images") as show:
            for row in range(sheet.size):
                show(row, sheet.size)
                self[row]

    def __getitem__(self, row: int) -> Any:
        """Return the image as a viewer shows it: upright, in RGB, and on white where it is transparent."""
        from PIL import Image, ImageOps

        try:
            with Image.open(self.paths[row]) as stored:
                stored.draft(None, MOST_PIXELS)
                image = ImageOps.exif_transpose(stored)
                if image.mode.startswith(("I", "F")):  # Pillow would clip greys of over 8 bits at 255.
                    greys = np.nan_to_num(np.asarray(image, float), posinf=0, neginf=0)
                    stretched = 255 * (greys - greys.min()) / (np.ptp(greys) or 1)
                    image = Image.fromarray(stretched.round().astype(np.uint8))
                image = image.convert("RGBA")
        except Exception as error:  # Pillow's decoders raise errors of many kinds.
            problem = f"cannot open the image of row {row + 1} ({error}); correct the cell, or delete the row"
            raise self.sheet.refuse(row, self.column, problem) from error
        image.thumbnail(MOST_PIXELS)
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
