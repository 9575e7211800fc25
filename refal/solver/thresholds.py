"""When each acceleration is used. These set the time of a fit, and never its answer.

All were set by timing, and the time is flat around each. `python -m validation accelerations` switches each
step off through its threshold, and reports what it gains.
"""

from math import inf

# Starts
INTERIOR_POINT_COLUMNS = inf  # The most columns of a low-rank factor that gets an interior-point start.
DUPLICATE_SHARE = 0.05  # Of rows that repeat another. Fewer save less than the second Gram matrix costs.
FEW_FREE = 0.55  # If a smaller share of a start's support is free, a new violator begins at its cost.

# A working set
VIOLATORS, NEAR_MISSES = 160, 32  # At least this many may join the free rows.
SLIGHT = 0.2  # A row with a smaller violation is less likely to join, in proportion.
BALANCE = 0.5  # At 1 as many violators of each sign would join, and at 0 the sign would not matter.
MAX_FREE = 5000  # More free rows than this take turns, which bounds the memory.
MOSTLY_FREE = 0.7  # If this share of the last set came out free, the next takes in many more rows.

# The inexact phase
INEXACT_PASSES = 30
INEXACT_VIOLATORS, INEXACT_SHARE = 10, 0.05  # It needs so many violators, and this share of the free rows.
INEXACT_PROGRESS = 1.1  # It ends when solving for all the violators leaves this many times as many.
ADMM_VIOLATORS = 3  # So few need no ADMM, in either phase.
LEAST_SLACK = 2e-4  # ADMM's penalty falls with the rows' distance from the margin, but no further than this.

# The exact phase
ACTIVE_SET_STEPS, SETBACKS = 20, 3  # Past either, `descend` takes over.
DESCENT_BATCH = 250  # Free rows are first thinned out this many at a time.

# Linear systems
FACTORED_ROWS = 1200  # An inexact system of more rows is solved by conjugate gradients.
CELL_ROWS = 200  # In a block of their preconditioner.
REFINED_ROWS = 300  # An exact system of more rows is first tried by refining inexact solutions.
CHANGED_SHARE = 1 / 3  # Kβ is updated, not formed afresh, if at most this share of β has changed.

# KLR
STALE_CURVATURE = 0.02  # A factorisation is used again until some W has changed by this share.
ITERATED_ROWS = 500  # From here conjugate gradients are tried before a factorisation.
ITERATED_TOLERANCE = 1e-7  # They are not asked for a smaller residual than this.
ROWS_PER_STEP = 25  # A factorisation of n rows takes as long as n/25 of their steps.
FACTORED_COLUMNS = 1000  # Above this, a linear kernel on many rows is solved by conjugate gradients.
