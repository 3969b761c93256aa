"""Keeping users' text in a CSV file from being evaluated by a spreadsheet."""

import pyarrow as pa
import pyarrow.compute as pc

# A plain negative number is no formula. A leading apostrophe is doubled, so that it is reversible.
_FORMULA = r"^\s*[=+\-@']"
_NEGATIVE_NUMBER = r"^-\d+([.,]\d+)?([eE][+-]?\d+)?$"


def escape_formulas(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before each text that a spreadsheet would take for a formula."""
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NEGATIVE_NUMBER)
    )
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
