"""On a large pool, f is found roughly on every row, and exactly on those that may be nearest the boundary."""

from .._numerics.arrays import Array, Indices, spaced, stored_width, tiles
from ..kernels import RBF
from ..kernels.coarse import CoarseRows
from ..kernels.gram import TRANSFORMED_ENTRIES
from ..labels import margins
from ..multiclass import row_parts
from ..ties import TIE, TIE_SAMPLE, lowest_first
from .models import Expansion
from .pool import Pool

HELD_BYTES = 700 * 10**6  # For the coarse rows, with the pool's own copy of the table and its points.


def pays(pool: Pool, fit: object) -> bool:
    """Return whether f is a sum over labelled rows, of an RBF kernel, and their exact rows do not all fit.

    Coarse rows repay their memory only in later rounds, so a learner's first fit makes none.
    """
    return (
        type(fit) is Expansion
        and pool.fits > len(fit.fits)
        and len(fit.rows) == len(pool.labelled) > pool.gram.capacity
        and isinstance(pool.gram.kernel, RBF)
        and len(row_parts(pool.size, len(pool.classes))) == 1
    )


def screened_margins(pool: Pool, fit: Expansion, candidates: Indices, k: int) -> Array:
    """Return the candidates' margins, exact wherever that can matter to which k are `lowest_first`."""
    scores, error = _rough_margins(pool, fit, candidates)
    tie = max(TIE * (scores.max() + error), fit.certificate.resolution)
    # The k-th lowest is at most `error` above its estimate, and a row that ties with it as far below its own.
    matters = scores <= scores[lowest_first(scores, k)].max() + 2 * error + tie
    matters[spaced(len(scores), TIE_SAMPLE)] = True
    places = matters.nonzero()[0]
    for tile in tiles(len(places), stored_width(pool.X) // 4):
        scores[places[tile]] = margins(fit.on_new(pool, pool.X[candidates[places[tile]]]))
    return scores


def _rough_margins(pool: Pool, fit: Expansion, candidates: Indices) -> tuple[Array, float]:
    sums, error = pool.once(_coarse_rows).combine(fit.rows, fit.coef)
    # Fresh memory is slow. The candidates rise, so a score overwrites only sums that have been read.
    scores = sums.reshape(-1)[: len(candidates)]
    for tile in tiles(len(candidates), len(pool.classes)):
        scores[tile] = margins(sums[candidates[tile]] + fit.bias)
    return scores, error + fit.certificate.resolution


def _coarse_rows(pool: Pool) -> CoarseRows:
    held = sum(8 * table.size for table in (pool.X, pool.gram.points) if table.size <= TRANSFORMED_ENTRIES)
    return CoarseRows(pool.gram, HELD_BYTES - held)
