"""Fast solvers. Each name here stands in for the inner solve of a paper's module.

Nothing here is trusted: the module that calls it ends in a certificate, as it does after its own solve.

Notation
--------
That of `refal.smo`: the dual is ½βᵀKβ − tᵀβ, with Σβ = 0 and lo ≤ β ≤ hi, and r = t − Kβ. With the bias b,
the *residual* of a row is e = r − b. At the optimum a free row has e = 0, a row on its lower bound has
e ≤ 0, and a row on its upper bound has e ≥ 0. A row on a bound that breaks this is a *violator*.

Once it is known which rows are free, the change d in their β and the change c in b solve the linear system

    K·d + c·1 = e,   with Σd given.

So the work is to find those rows. `size` is a typical K_ii, the unit in which β is compared with e.

Method
------
`working_sets` solves for some rows at a time, with the others fixed. A *subproblem* is the dual of those
rows, on a dense K, with a `total` for its Σβ.

1. A start comes from an earlier fit, or from `starts` if K has low rank or many equal rows.
2. The inexact phase, `starts.admm`, finds roughly which bound each row is on. It works in float32.
3. The exact phase solves each subproblem to rounding: by `exact.active_set`, which is quick and may give
   up, and then by `exact.descend`, which always converges.

`thresholds` has the sizes at which each step is taken. `newton` is for KLR, and `lazy_greedy` for `fisher`.

References
----------
Boyd, Parikh, Chu, Peleato and Eckstein (2011), Distributed optimization and statistical learning via ADMM.
Hintermüller, Ito and Kunisch (2002), The primal-dual active set strategy as a semismooth Newton method.
Mehrotra (1992), On the implementation of a primal-dual interior point method.
"""

from .lazy_greedy import LAZY
from .newton import NewtonSystems
from .working_sets import Resuming, solve

__all__ = ["LAZY", "NewtonSystems", "Resuming", "solve"]
