"""Classifiers that take features and any labels, with scikit-learn's conventions."""

from .klr import KLR
from .svm import SVM, HintSVM
from .tsvm import TSVM, HintTSVM

__all__ = ["KLR", "SVM", "TSVM", "HintSVM", "HintTSVM"]
