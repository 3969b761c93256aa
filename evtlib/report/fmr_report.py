"""The FMR report, chapter by chapter."""

from evtlib.core.i18n import Wording
from evtlib.report.blocks import Annexes, Block, Contents, Document, Figure, Heading, Paragraph
from evtlib.report.chapters import standard
from evtlib.report.chapters.analyst import compose_analyst_chapter
from evtlib.report.chapters.data import compose_data_chapter
from evtlib.report.chapters.groups import compose_groups_chapter
from evtlib.report.chapters.identity import build_identification, build_signatures
from evtlib.report.chapters.lr import compose_lr_chapter
from evtlib.report.chapters.method import compose_method_chapter
from evtlib.report.chapters.performance import compose_performance_chapter
from evtlib.report.chapters.rates import compose_results_chapter
from evtlib.report.chapters.summary import compose_summary
from evtlib.report.chapters.verdict import compose_verdict_chapter
from evtlib.report.results import FmrResults


def compose_fmr_report(results: FmrResults) -> Document:
    settings = results.settings
    wording = Wording(settings.language)
    blocks: list[Block] = [
        *build_identification(settings.description, wording),
        *compose_summary(results, wording),
    ]
    if results.accepted:
        blocks.append(Figure("claim", wording("fmr.claim_figure")))
    blocks += [
        Contents(wording("page.contents"), after_page_one=True),
        Heading(wording("fmr.terms.heading")),
        *(Paragraph(wording(f"fmr.terms.{key}")) for key in ("scope", "rates", "intervals")),
        *compose_verdict_chapter(results, wording),
        *compose_performance_chapter(results, wording),
        *compose_results_chapter(results, wording),
        *compose_groups_chapter(results, wording),
        *compose_data_chapter(results.audit, wording),
        *compose_method_chapter(results, wording),
        *standard.compose_models_chapter(results, wording),
        *compose_analyst_chapter(results.analyst_sections, wording),
        *standard.compose_deviations_chapter(results, wording),
    ]
    blocks += standard.compose_clauses_chapter(blocks, results, wording)
    blocks += build_signatures(settings.description, wording)
    if settings.lr.enabled:
        blocks += [Annexes(), *compose_lr_chapter(results.lr, wording)]
    subtitle = wording("fmr.subtitle", file=results.audit.reading.files[0].name)
    return Document(wording("fmr.title"), subtitle, settings.language, blocks)
