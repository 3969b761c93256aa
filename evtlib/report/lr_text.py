"""The tables and sentences of the LR reports, for display in a notebook."""

from typing import Any

from evtlib.core.errors import InputError
from evtlib.core.i18n import Wording
from evtlib.lr.chapter import LrChapter
from evtlib.lr.performance import Performance
from evtlib.lr.robustness import ConditionComparison, DatabaseMismatch
from evtlib.lr.selection import MethodChoice, MethodComparison
from evtlib.lr.system import Calibration
from evtlib.report.blocks import Block, Heading, Paragraph
from evtlib.report.chapters import lr, lr_robustness
from evtlib.report.excerpts import Excerpt


def describe_lr(*results: Any, language: str = "en") -> Excerpt:
    """Describe a result of the LR notebooks in the report's own tables and sentences.

    Parameters
    ----------
    *results
        The result of `compare_methods`, `compare_conditions`, `describe_lr_system`,
        `simulate_cases`, `assess_lrs` or `conclude_validation`; a `Performance` or an `LrChapter`;
        the result of `compare_methods` or `measure_database_mismatch`, and then that of
        `choose_method`; or a `Fusion`, its single systems and its assessment.
    language : {"en", "ru"}
        The language of the text.

    Returns
    -------
    str
        Plain text, which a notebook displays as HTML.

    Examples
    --------
    >>> import evtlib
    >>> print(evtlib.describe_lr(evtlib.LrChapter(3, 900, skipped="too_few_mated")))
    Likelihood ratios were not computed: they need at least 10 mated scores, and the data have 3.
    """
    blocks = _compose_blocks(results, Wording(language))
    return Excerpt.from_blocks([block for block in blocks if not isinstance(block, Heading)])


def _compose_blocks(results: tuple[Any, ...], wording: Wording) -> list[Block]:
    match results:
        case [MethodComparison() as comparison]:
            return [lr.build_methods_table(comparison, None, wording)]
        case [MethodComparison() as comparison, MethodChoice() as choice]:
            return [Paragraph(lr.explain_choice(comparison, choice, wording))]
        case [ConditionComparison() as conditions]:
            return lr_robustness.compose_conditions(conditions, wording)
        case [[Calibration(), *_] as calibrations]:
            return [lr.build_calibration_table(list(calibrations), wording)]
        case [Performance() as performance]:
            return lr.compose_performance(performance, "", wording)
        case [DatabaseMismatch() as mismatch, MethodChoice() as choice]:
            return lr_robustness.compose_mismatch(mismatch, choice.method, wording)
        case [list() as simulated]:
            return lr_robustness.compose_simulated_cases(simulated, wording)
        case [LrChapter() as chapter]:
            return [Paragraph(lr.describe_lr_headline(chapter, wording))]
    return _compose_validation_blocks(results, wording)


def _compose_validation_blocks(results: tuple[Any, ...], wording: Wording) -> list[Block]:
    # Imported here, so that the FMR report's notebook does not load them.
    from evtlib.lr.assessment import LrAssessment
    from evtlib.lr.fusion import Fusion
    from evtlib.report import validation_report
    from evtlib.report.chapters import validation_tables as tables
    from evtlib.report.validation_results import ValidationResults

    match results:
        case [LrAssessment() as assessment]:
            blocks = lr.compose_performance(assessment.performance, "", wording)[:1]
            if assessment.conditions:
                blocks.append(tables.build_conditions_table(assessment, "", wording))
            caption = wording("validation.bands.heading")
            return [*blocks, tables.build_bands_table(assessment, caption, wording)]
        case [Fusion() as fusion, systems, LrAssessment() as assessment]:
            return [tables.build_fusion_table(fusion, systems, assessment, wording)]
        case [ValidationResults() as validation]:
            outcome = validation_report.compose_outcome(validation, wording)
            return outcome + validation_report.compose_matrix(validation, wording)
    kinds = ", ".join(type(result).__name__ for result in results)
    raise InputError(f"describe_lr cannot describe ({kinds}): see its docstring")
