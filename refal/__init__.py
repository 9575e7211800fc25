"""refal: certified active learning, after Li, Ferng and Lin 2015 and Hoi, Jin, Zhu and Lyu 2006."""

from . import alhs, bmal, fisher, iwal, solver
from ._selftest.report import selftest
from .errors import ConvergenceError, InputError, NotFittedError, RefalError, RefalWarning
from .estimators import KLR, SVM, TSVM, HintSVM, HintTSVM
from .learner import ActiveLearner, Assessment, Doubts, Query
from .learner.exported import ExportedModel, load_model
from .strategies import Strategy, strategy

__version__ = "0.3.0"

__all__ = [
    "KLR",
    "SVM",
    "TSVM",
    "ActiveLearner",
    "Assessment",
    "ConvergenceError",
    "Doubts",
    "ExportedModel",
    "HintSVM",
    "HintTSVM",
    "InputError",
    "NotFittedError",
    "Query",
    "RefalError",
    "RefalWarning",
    "Strategy",
    "alhs",
    "bmal",
    "fisher",
    "iwal",
    "load_model",
    "selftest",
    "solver",
    "strategy",
]
