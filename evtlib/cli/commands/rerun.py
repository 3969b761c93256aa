"""evtlib rerun"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from evtlib import __version__
from evtlib.cli.exit_status import ExitStatus
from evtlib.cli.options import add_timeout_option, get_cell_timeout, parse_path
from evtlib.core.errors import InputError, RunError

if TYPE_CHECKING:
    from evtlib.archive.rerun import HeadlineComparison

_MAX_LISTED_DIFFERENCES = 200


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("archive", type=parse_path, metavar="ARCHIVE")
    add("--tolerance", type=float, default=1e-6, help="relative; default: 1e-6")
    add("--trust-code", action="store_true", help="run the archive's source even if it is edited")
    add_timeout_option(parser)


def run_command(args: Namespace) -> int:
    from evtlib.archive.rerun import rerun_archive

    if not 0 <= args.tolerance < 1:
        raise InputError(f"--tolerance must be at least 0 and below 1, found {args.tolerance}")
    diff = rerun_archive(args.archive, args.tolerance, args.trust_code, get_cell_timeout(args))
    print(f"Ran: {diff.source_description}")
    _print_differences("Environment", diff.environment)
    _print_differences("Code", diff.code)
    if diff.code:
        print("To run the archive's own code, read data/source.zip, then add --trust-code.")
    _print_differences(
        f"Results ({diff.number_count:,} numbers, relative tolerance {args.tolerance:g})",
        diff.results,
    )
    _print_differences("Text and numbers of report.html and report.pdf", diff.reports)
    print(f"Not compared: {'; '.join(diff.not_compared)}.")
    if diff.headlines:
        _print_headlines(diff.headlines)
    if not diff.is_reproduced:
        raise RunError(f"{args.archive} was not reproduced")
    print("Reproduced.")
    return ExitStatus.SUCCESS


def _print_headlines(headlines: "HeadlineComparison") -> None:
    installed = f"The installed evtlib {__version__}"
    if headlines.error:
        print(f"{installed} cannot compute this headline: {_escape_text(headlines.error)}")
    elif headlines.installed == headlines.archived:
        print(f"{installed} gives the same headline: {_escape_text(headlines.archived)}")
    else:
        print(f"{installed} gives another headline:")
        print(f"  archived:  {_escape_text(headlines.archived)}")
        print(f"  installed: {_escape_text(headlines.installed)}")


def _print_differences(title: str, differences: list[str]) -> None:
    print(f"{title}: {'not the same' if differences else 'the same'}")
    for line in differences[:_MAX_LISTED_DIFFERENCES]:
        print(f"  {_escape_text(line)}")
    if len(differences) > _MAX_LISTED_DIFFERENCES:
        print(f"  and {len(differences) - _MAX_LISTED_DIFFERENCES:,} more")


def _escape_text(text: str) -> str:
    """Keep control characters from an archive off the terminal."""
    return text if text.isprintable() else repr(text)
