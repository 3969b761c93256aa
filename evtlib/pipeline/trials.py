"""The rows of a summary as trials for likelihood ratio calibration."""

from evtlib.lr.trials import Trials, as_trials, restore_units
from evtlib.scores.summary.model import Summary


def get_trials(summary: Summary) -> Trials:
    """Return the weighted rows that `summary` retains, in the units of the score file.

    Parameters
    ----------
    summary : Summary
        For example `stage.summary`. Excluded rows are not returned.

    Returns
    -------
    Trials
        The mated and non-mated rows, with the direction of the scores.

    Examples
    --------
    >>> from evtlib.scores.layouts import open_objects
    >>> from evtlib.scores.summarise import summarise
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"score": [0.9, 0.8, 0.2, 0.1], "mated": [True, True, False, False]})
    >>> len(get_trials(summarise(open_objects(rows))[0]).mated)
    2
    """
    oriented = as_trials(summary.used.mated.rows, summary.used.nonmated.rows)
    return restore_units(oriented, summary.reading.direction)
