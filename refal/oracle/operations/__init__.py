"""The operations that a port may have, by name."""

from ..base import Operation
from .alhs import ALHSOperation
from .fisher import GreedyOperation, SurrogateOperation, TraceOperation
from .iwal import IWALOperation
from .kernel import KernelOperation
from .klr import KLROperation
from .models import FitOperation
from .svm import HintSVMOperation, SVMOperation
from .tsvm import HintTSVMOperation, TSVMOperation

_ALL: list[Operation] = [
    KernelOperation(),
    SVMOperation(),
    HintSVMOperation(),
    ALHSOperation(),
    TSVMOperation(),
    HintTSVMOperation(),
    KLROperation(),
    TraceOperation(),
    SurrogateOperation(),
    GreedyOperation("surrogate"),
    GreedyOperation("trace"),
    IWALOperation(),
    FitOperation(SVMOperation(), 4099),
    FitOperation(HintSVMOperation(), 2053),
    FitOperation(TSVMOperation(), 2053),
    FitOperation(KLROperation(), 2053),
]
OPERATIONS = {operation.name: operation for operation in _ALL}
