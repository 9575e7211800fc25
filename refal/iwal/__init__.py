"""IWAL: importance-weighted active learning on a stream.

References
----------
Beygelzimer, Hsu, Langford and Zhang (2010), Agnostic Active Learning Without Constraints.
Li, Ferng and Lin (2015), Active Learning Using Hint Information, section 5.
"""

from ..estimators.weighted_svm import WeightedSVM
from .probability import Decision, query_probability
from .protocols import Hypotheses, Minimiser
from .stream import Stream
from .stumps import Stumps

__all__ = ["Decision", "Hypotheses", "Minimiser", "Stream", "Stumps", "WeightedSVM", "query_probability"]
