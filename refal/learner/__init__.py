"""The active learning loop, with its assessment and its saved form."""

from ..strategies import Query
from .assessment import Assessment
from .loop import ActiveLearner

__all__ = ["ActiveLearner", "Assessment", "Query"]
