"""A strategy: a kernel, a querying rule and a learning model, configured as one."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Protocol

from .._numerics.arrays import Matrix
from ..errors import InputError
from ..inputs import check_choice
from ..kernels import Kernel
from ..kernels.scaling import TextBlocks
from .models import Model
from .rules import Rule


class KernelMaker(Protocol):
    """The settings of a kernel, as a frozen dataclass."""

    def build(self, X: Matrix, scale: str | None, *, free_bias: bool, text: TextBlocks | None) -> Kernel: ...


@dataclass(frozen=True, repr=False)
class Strategy:
    """A way to ask and to predict. `refal.strategy` returns the named ones, and this class makes your own.

    The three parts are frozen dataclasses, whose fields are the strategy's settings. A setting reaches
    every part that has a field of its name.

    Parameters
    ----------
    name : str
        For tables and messages.
    kernel : KernelSettings or None
        The kernel that the rule and the learner share, if they need one.
    rule : Rule
        Chooses the rows to label.
    learner : Model
        Makes the predictions.

    Examples
    --------
    >>> from refal.strategies import KernelSettings, KLRModel, Margin, SVMModel
    >>> mixed = Strategy("mixed", KernelSettings("linear"), Margin(SVMModel(C=1)), KLRModel())
    >>> mixed.settings["C"], mixed.model
    (1, 'KLR (penalty=0.0001, linear)')
    """

    name: str
    kernel: KernelMaker | None
    rule: Rule
    learner: Model

    def __post_init__(self) -> None:
        if self.rule.needs_columns and not self.has_columns:
            raise InputError(
                f"{self.name} works on the columns of X, so its kernel cannot be 'precomputed'. "
                "Give the table, and the kernel by name or as a function."
            )

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting and its value."""
        return _settings(self.kernel) | _settings(self.rule) | _settings(self.learner)

    @property
    def has_columns(self) -> bool:
        """Whether X holds features, and not a precomputed kernel."""
        return self.settings.get("kernel") != "precomputed"

    @property
    def model(self) -> str:
        """The model that makes the predictions, in words."""
        return self.learner.describe(str(self.kernel))

    @property
    def multiclass(self) -> bool:
        """Whether it is defined for more than two classes."""
        return self.rule.multiclass and self.learner.multiclass

    @property
    def free_bias(self) -> bool:
        """Whether a linear kernel may be centred, since neither the choice nor the model would change."""
        return self.rule.free_bias and self.learner.free_bias

    def configured(self, **settings: Any) -> "Strategy":
        """Return a copy with some settings changed.

        Parameters
        ----------
        **settings
            New values, under names from `settings`.

        Returns
        -------
        Strategy

        Examples
        --------
        >>> import refal
        >>> refal.strategy("uncertain").configured(C=1, kernel="linear").model
        'SVM (C=1, linear)'
        """
        for name in settings:
            check_choice(name, f"A setting of {self.name}", self.settings)
        kernel = _configured(self.kernel, settings) if self.kernel else None
        return Strategy(
            self.name, kernel, _configured(self.rule, settings), _configured(self.learner, settings)
        )

    def __repr__(self) -> str:
        return f"strategy({', '.join([repr(self.name), *(f'{k}={v!r}' for k, v in self.settings.items())])})"


def _is_part(value: Any) -> bool:
    """Return whether a field holds more settings. A caller's kernel or classifier may be a dataclass too."""
    return is_dataclass(value) and not callable(value) and not hasattr(value, "predict")


def _settings(part: Any) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for field in fields(part) if part else ():
        value = getattr(part, field.name)
        settings |= _settings(value) if _is_part(value) else {field.name: value}
    return settings


def _configured(part: Any, settings: dict[str, Any]) -> Any:
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    changes = {
        name: _configured(value, settings) if _is_part(value) else settings.get(name, value)
        for name, value in values.items()
    }
    return replace(part, **changes)
