"""The sizes past which a file is refused."""

from ...errors import InputError

MOST_BYTES = 2**31
MOST_ROWS = 5_000_000
MOST_COLUMNS = 20_000
MOST_NUMBERS = 250_000_000  # In X, after categories are encoded: 2 GB.
MOST_SPARSE_COLUMNS = 2_000_000
MOST_CATEGORIES = 100


def check_size(name: str, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{name} has more than {limit:,} {what}, which is the limit; use a part of it")
