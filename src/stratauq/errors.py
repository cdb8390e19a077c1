"""The errors that stratauq raises. Each message names the cause and the way out."""


class StratauqError(Exception):
    """Base of every error below."""


class InputError(StratauqError, ValueError):
    """Data or a setting that cannot be used: NaN, a wrong shape, an impossible value."""


class ColumnError(InputError):
    """A table's columns are not the declared inputs."""


class SupportError(InputError):
    """A value that its input's law cannot take, or a level never declared or seen."""


class TooFewRunsError(InputError):
    """Fewer runs than the method needs."""


class LimitError(InputError):
    """A problem past a stated size limit."""


class ParameterError(InputError):
    """A notebook parameter that is misspelt or of the wrong type."""


class ConvergenceError(StratauqError, RuntimeError):
    """An iteration that did not converge, so there is no number to return."""


class RunError(StratauqError, RuntimeError):
    """Runs of an ensemble failed. The finished ones are kept."""


class DependentInputsError(InputError):
    """Inputs that vary together, where a result is defined for independent ones only."""


def require_positive(**values: float) -> None:
    """Refuse any of the named settings that is not a finite number above zero."""
    for name, value in values.items():
        if not 0 < value < float("inf"):
            raise InputError(f"{name} must be a finite number above 0, got {value!r}.")
