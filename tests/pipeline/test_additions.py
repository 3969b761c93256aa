"""Sections that a notebook adds to the report."""

import numpy as np
import pandas as pd
import pytest
import seaborn as sns

import evtlib
from evtlib.core.i18n import Wording
from evtlib.pipeline.additions import add_section, read_sections
from evtlib.report.analyst_section import AnalystSection, convert_table
from evtlib.report.blocks import render_text
from evtlib.report.chapters.analyst import compose_analyst_chapter

FRAME = pd.DataFrame({"camera": ["a", "a", "b"], "year": [2024, 2025, 2025], "fmr": [1e-6, 0, 1]})


@pytest.mark.parametrize(
    ("table", "columns", "first_row"),
    [
        (FRAME, ["camera", "year", "fmr"], ["a", 2024, 1e-6]),
        (FRAME[FRAME.year > 2024], ["camera", "year", "fmr"], ["a", 2025, 0.0]),
        (FRAME.groupby("year").size(), ["year", ""], [2024, 1]),
        (FRAME.groupby(["camera", "year"]).agg(["max"]), ["camera", "year", "fmr max"], None),
        (FRAME["fmr"].describe(), ["", "fmr"], ["count", 3.0]),
        (pd.DataFrame([[np.nan, pd.NA, -np.inf, True]]), list("0123"), [None, None, "−∞", True]),
    ],
)
def test_table_keeps_labels_and_types_through_json(table, columns, first_row):
    section = AnalystSection("07_x", "Title", table=convert_table(table))
    stored = AnalystSection.from_json(section.to_json()).table
    assert stored.columns == columns
    assert repr(stored.rows[0]) == repr(first_row or ["a", 2024, 1e-6])


@pytest.mark.parametrize(
    ("language", "expected"),
    [("en", "Added by the analyst in the notebook 07_x"), ("ru", "Добавлено аналитиком")],
)
def test_chapter_marks_section_as_the_analysts(language, expected):
    section = AnalystSection("07_x", "{title}", "One\nline.\n\nTwo.", convert_table(FRAME))
    text = render_text(compose_analyst_chapter([section], Wording(language)))
    assert expected in text and "{title}" in text and "One line.\n\nTwo." in text
    assert "2024  1\xa0×\xa010⁻⁶" in text
    assert compose_analyst_chapter([], Wording(language)) == []


def test_seaborn_grid_and_axes_are_saved(tmp_path):
    for index, figure in enumerate([sns.catplot(FRAME, x="year"), sns.histplot(FRAME, x="fmr")]):
        add_section(tmp_path, index, "Title", "", None, figure)
    names = [section.figure for section in read_sections(tmp_path)]
    assert len(names) == 2
    assert names == sorted(path.stem for path in tmp_path.glob("*.svg"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((" ", "x", None, None), "title must be a string of 1 to 200"),
        (("Title", 5, None, None), "text must be a string"),
        (("Title", "", None, None), "the section 'Title' is empty"),
        (("Title", "", [[1]], None), "table must be a DataFrame or a Series, not list"),
        (("Title", "", pd.DataFrame({"x": range(501)}), None), "table has 501 rows"),
        (("Title", "", None, "plot.png"), "figure must be a Matplotlib Figure or Axes"),
    ],
)
def test_invalid_section_is_refused(tmp_path, arguments, message):
    with pytest.raises(evtlib.InputError, match=message):
        add_section(tmp_path, 0, *arguments)
    assert read_sections(tmp_path) == []
