"""The report's wording and number formats, in each language."""

import tomllib
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from functools import cache
from importlib.resources import files
from numbers import Integral, Real
from string import Formatter
from typing import Any

from evtlib.core.errors import InputError

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
MISSING_VALUE = "—"


@cache
def load_phrases(language: str) -> dict[str, str]:
    """Return every phrase by its dotted key: the file name, then the TOML tables and key."""

    def flatten_table(prefix: str, table: dict[str, Any]) -> dict[str, str]:
        flat: dict[str, str] = {}
        for key, value in table.items():
            name = f"{prefix}{key}"
            flat |= flatten_table(f"{name}.", value) if isinstance(value, dict) else {name: value}
        return flat

    root = files("evtlib") / "report" / "wording"
    languages = sorted(path.name for path in root.iterdir() if path.is_dir())
    if language not in languages:
        raise InputError(f"language must be one of {', '.join(languages)}, not {language!r}")
    paths = (root / language).iterdir()
    tables = {p.name.removesuffix(".toml"): tomllib.loads(p.read_text("utf-8")) for p in paths}
    return flatten_table("", tables)


class Wording(Formatter):
    """The phrases and number formats of one language.

    Calling it fills in a phrase: `wording("summary.subjects", subjects=250)`. A placeholder such
    as `{x:upper_bound}` is formatted by `format_upper_bound`, and likewise for the other methods.
    """

    def __init__(self, language: str = "en") -> None:
        self.language = language

    def __call__(self, key: str, /, **values: Any) -> str:
        return self.format(load_phrases(self.language)[key], **values)

    def format_field(self, value: Any, format_spec: str) -> str:
        if value is None:
            return MISSING_VALUE
        if format_spec.startswith("."):
            return self.localise_number(format(value, format_spec))
        if format_spec:
            return getattr(self, f"format_{format_spec}")(value)
        if isinstance(value, Integral):
            return self.format_count(int(value))
        return self.format_number(float(value)) if isinstance(value, Real) else str(value)

    def localise_number(self, digits: str) -> str:
        """Return `digits` with the language's decimal separator and a true minus sign."""
        return digits.replace(".", self("numbers.point")).replace("-", "−")

    def format_count(self, value: float | None) -> str:
        if value is None:
            return MISSING_VALUE
        return f"{round(value):,}".replace(",", self("numbers.thousands"))

    def format_approximate_count(self, value: float) -> str:
        """Format an estimated count, to two significant figures."""
        return self.format_count(float(f"{value:.2g}"))

    def format_number(self, value: float | None, digits: int = 4) -> str:
        return self._format_significant(value, digits, ROUND_HALF_EVEN, min_fixed_exponent=-4)

    def format_score(self, value: float | None) -> str:
        """Format a threshold or score without rounding, which would change its rates."""
        if value is None:
            return MISSING_VALUE
        return self.localise_number(f"{Decimal(f'{value:.14g}'):f}")

    def format_rounded_score(self, value: float | None) -> str:
        """Format a score that is not used as a threshold, to seven significant figures."""
        return self.format_number(value, 7)

    def format_rate(self, value: float | None) -> str:
        if value is not None and value > 0.99:  # round down, so that only 1 is printed as 1
            return self._format_significant(value, 3, ROUND_FLOOR, min_fixed_exponent=-2)
        return self._format_significant(value, 2, ROUND_HALF_EVEN, min_fixed_exponent=-2)

    def format_exact_rate(self, value: float) -> str:
        """Format a rate that was given, such as a limit, without rounding."""
        return self._format_significant(value, 9, ROUND_HALF_EVEN, min_fixed_exponent=-2)

    def format_upper_bound(self, value: float | None) -> str:
        """Format an upper bound, rounded up so that it remains valid."""
        return self._format_significant(value, 2, ROUND_CEILING, min_fixed_exponent=-2)

    def format_lower_bound(self, value: float | None) -> str:
        """Format a lower bound, rounded down so that it remains valid."""
        return self._format_significant(value, 2, ROUND_FLOOR, min_fixed_exponent=-2)

    def format_ratio(self, value: float | None) -> str:
        return self.format_number(value, 3)

    def format_percent(self, proportion: float | None, digits: int = 4) -> str:
        if proportion is None:
            return MISSING_VALUE
        return self("numbers.percent", value=self.format_number(100 * proportion, digits))

    def format_percent_rate(self, rate: float | None, rounding: str = ROUND_HALF_EVEN) -> str:
        """Format a rate as a percentage, to three significant figures."""
        if rate is None:
            return MISSING_VALUE
        if rate > 0.999 and rounding == ROUND_HALF_EVEN:  # only 1 is printed as 100%
            rounding = ROUND_FLOOR
        digits = self._format_significant(100 * rate, 3, rounding, min_fixed_exponent=-6)
        return self("numbers.percent", value=digits)

    def format_upper_percent(self, rate: float | None) -> str:
        """Format an upper bound as a percentage, rounded up so that it remains valid."""
        return self.format_percent_rate(rate, ROUND_CEILING)

    def format_lower_percent(self, rate: float | None) -> str:
        """Format a lower bound as a percentage, rounded down. One below 0.001% is 0%."""
        return self.format_percent_rate(0.0 if rate and rate < 1e-5 else rate, ROUND_FLOOR)

    def format_proportion(self, proportion: float | None) -> str:
        """Format a measured proportion as a percentage. One below 1 never rounds to 100%."""
        if proportion is None or proportion < 0.95:
            return self.format_percent(proportion, 2)
        return self.format_percent(proportion if proportion == 1 else min(proportion, 0.999), 3)

    def _format_significant(
        self, value: float | None, digits: int, rounding: str, min_fixed_exponent: int
    ) -> str:
        if value is None:
            return MISSING_VALUE
        # Round to nine figures first, so that floating-point error does not round 1e-7 up.
        rounded = Context(digits, rounding).create_decimal(f"{value:.9g}").normalize()
        power = rounded.adjusted()
        if min_fixed_exponent <= power < 7:
            return self.localise_number(f"{rounded:f}")
        mantissa = self.localise_number(f"{rounded.scaleb(-power):f}")
        return f"{mantissa}{_NO_BREAK_SPACE}×{_NO_BREAK_SPACE}{format_power_of_ten(power)}"


def format_power_of_ten(power: int) -> str:
    return "10" + str(power).translate(_SUPERSCRIPTS)
