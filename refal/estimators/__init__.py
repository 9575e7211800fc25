"""Classifiers that take features and any labels, with scikit-learn's conventions."""

from .svm import SVM, HintSVM

__all__ = ["SVM", "HintSVM"]
