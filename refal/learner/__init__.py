"""The active learning loop, with its assessment, its doubts and its saved form."""

from ..strategies import Query
from .assessment import Assessment
from .held_out import Doubts
from .loop import ActiveLearner

__all__ = ["ActiveLearner", "Assessment", "Doubts", "Query"]
