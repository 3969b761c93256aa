"""The errors whose messages are written for users."""


class InputError(ValueError):
    """Invalid scores or settings. The message names the file, the line or key, and the cause.

    Examples
    --------
    >>> import evtlib
    >>> try:
    ...     evtlib.estimate_fmr([0.1, float("nan")])
    ... except evtlib.InputError as error:
    ...     print("NaN" in str(error))
    True
    """


class NoFit(ValueError):
    """The data are valid, but the model has no reliable fit to them.

    Examples
    --------
    >>> import evtlib
    >>> try:
    ...     evtlib.fit_gp([0.1, 0.2, 0.3], threshold=0.15)
    ... except evtlib.NoFit:
    ...     print("too few exceedances")
    too few exceedances
    """


class RunError(RuntimeError):
    """A run or a check failed for a cause other than invalid input."""
