"""The errors and the warning that refal raises."""


class RefalError(Exception):
    """Base of every error that refal raises.

    Examples
    --------
    >>> isinstance(InputError("C must be positive."), RefalError), issubclass(InputError, ValueError)
    (True, True)
    """


class InputError(RefalError, ValueError):
    """An argument cannot be used. The message names it and the remedy."""


class InputTypeError(InputError, TypeError):
    """An argument holds something of a type that cannot be used."""


class NotFittedError(InputError, AttributeError):
    """A model was asked for a result before it had what it needs to give one."""


class ConvergenceError(RefalError):
    """A fit could not be proved optimal, so no answer is returned."""


class RefalWarning(UserWarning):
    """The answer is right for the settings given, but the settings are unlikely to be meant."""
