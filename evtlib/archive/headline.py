"""The verdict and the headline of a results.json of any release."""

from typing import Any

from evtlib.core.i18n import Wording

Results = dict[str, Any]


def get_verdict(results: Results) -> dict[str, Any] | None:
    """Return the verdict on the requirements, or None if there are none."""
    if "verdict" in results:
        return results["verdict"]
    # Releases 0.1.x store only whether the bound meets the required FMR.
    if results.get("kind") != "report" or results["settings"]["fmr"]["required"] is None:
        return None
    is_met = results["accepted"] and results["fmr"]["table"]["requirement_met"]
    return {"result": "PASS" if is_met else "NOT SHOWN"}


def get_headline_text(results: Results) -> str:
    """Return the report's own headline or, if it has none, one built from its numbers."""
    return results.get("headline_text") or format_headline_numbers(results)


def format_headline_numbers(results: Results) -> str:
    """Return the headline in English, whatever the release, rounded as the report rounds it."""
    wording = Wording("en")
    match results:
        case {"kind": "plan", "plan": {"extrapolation": size, "rule_of_three": counted_size}}:
            method = "by extrapolation" if size else "by the rule of three"
            size = size or counted_size
            return (
                f"FMR {wording.format_number(results['plan']['target'])} needs "
                f"{size['comparisons']:,} non-mated comparisons of {size['subjects']:,} subjects, "
                f"{method}"
            )
        case {"accepted": False}:
            return "No claim"
        case {"kind": "report", "headline": {"claim": {"upper": bound}, "threshold": threshold}}:
            return (
                f"FMR at most {wording.format_upper_bound(bound)} "
                f"at the threshold {wording.format_score(threshold)}"
            )
        case {"kind": "case", "finding": {"log10_lr": float(log10_lr)}}:
            from evtlib.report.chapters.lr_formats import format_lr  # imports SciPy

            return f"LR {format_lr(log10_lr, wording)}"
    return results.get("headline_text", "")
