"""Quick guesses of which rows lie on a bound. They decide how long a fit takes, never its answer.

An SMO step moves two rows for a dozen numpy calls. These methods move every row for about as many,
and leave `finish` little to do. The notation is that of `smo`.
"""

from .admm import Guess, free_rows, polish, splitting, typical_size
from .interior import interior_point
from .twins import merging_twins

__all__ = ["Guess", "free_rows", "interior_point", "merging_twins", "polish", "splitting", "typical_size"]
