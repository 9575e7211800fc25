"""The operations that a port may have, by name."""

from ..base import Operation
from .svm import HintSVMOperation, SVMOperation

_ALL: list[Operation] = [
    SVMOperation(),
    HintSVMOperation(),
]
OPERATIONS = {operation.name: operation for operation in _ALL}
