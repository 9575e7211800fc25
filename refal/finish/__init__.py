"""What makes textbook SMO exact: Newton steps on the free rows.

SMO soon learns which rows lie on a bound, and then crawls. With those rows held, the dual is a linear
system. `descend` alternates the two, and `jump` is its shortcut. The notation is that of `smo`.
"""

from .descent import descend, feasible, newton_step
from .jumps import jump
from .tolerance import Tolerance, rounding_tolerance

__all__ = ["Tolerance", "descend", "feasible", "jump", "newton_step", "rounding_tolerance"]
