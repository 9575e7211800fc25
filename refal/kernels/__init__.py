"""The kernel functions. `scaling` prepares their columns, and `gram` holds their matrices."""

from .functions import RBF, Custom, Kernel, Linear, Polynomial, Precomputed

__all__ = ["RBF", "Custom", "Kernel", "Linear", "Polynomial", "Precomputed"]
