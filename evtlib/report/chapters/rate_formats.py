"""Rates and their intervals as text: the FMR in scientific notation, the FNMR in percent."""

from evtlib.core.i18n import MISSING_VALUE, Wording
from evtlib.tail.evaluation.operating_points import Rate

MIN_PRINTED_RATE = 1e-15  # a smaller lower limit is rounded down to 0


def format_bound(rate: Rate | None, wording: Wording) -> str:
    return wording.format_upper_bound(rate.upper if rate else None)


def format_with_interval(rate: Rate | None, wording: Wording) -> str:
    if rate is None or rate.upper is None:
        return MISSING_VALUE
    if rate.value is None or 0 < rate.value < MIN_PRINTED_RATE:
        return f"≤\N{NO-BREAK SPACE}{format_bound(rate, wording)}"
    lower = rate.lower if rate.lower and rate.lower >= MIN_PRINTED_RATE else 0.0
    interval = f"[{wording.format_lower_bound(lower)}; {format_bound(rate, wording)}]"
    return f"{wording.format_rate(rate.value)} {interval}"


def format_fnmr(rate: Rate | None, wording: Wording) -> str:
    """Format a rate and its interval in percent."""
    return wording("fmr.percent_interval", **vars(rate)) if rate else MISSING_VALUE
