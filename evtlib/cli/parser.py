"""The table of commands, and the translation of errors into messages and exit statuses."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from evtlib import __version__
from evtlib.cli.exit_status import EXIT_STATUS_HELP, ExitStatus
from evtlib.core.errors import InputError, RunError

# Each name is a module of evtlib.cli.commands. All are imported at start-up, so they import
# NumPy, pydantic and the like inside `run_command`.
COMMANDS = {
    "audit": "show how a score file is read and interpreted",
    "run": "archive a report on the FMR and likelihood ratios",
    "validate": "archive a validation of likelihood ratios against written criteria",
    "apply": "write the LRs of a validated calibration, as CSV on standard output",
    "case": "archive a report on a forensic case",
    "plan": "archive a report on the test size that a target FMR needs",
    "compare": "archive a comparison of several matchers on the same comparisons",
    "stage": "run one notebook and its dependencies; archive nothing",
    "lab": "open the notebooks on a dataset; other options go to JupyterLab",
    "verify": "check an archive's checksums and signatures; runs none of its code",
    "rerun": "compute an archived report again and compare its numbers and text",
    "init": "create a working copy of the template",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv` names and return its exit status."""
    gc.set_threshold(100_000)  # imports allocate many objects and no garbage
    atexit.register(gc.freeze)  # skips the collection at exit
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal with no Cyrillic
    status: int = ExitStatus.ERROR
    try:
        try:
            status = _run_command(_parse_arguments(argv))
        finally:
            sys.stdout.flush()
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            status = _report_error(f"standard output: {error.strerror}", ExitStatus.ERROR)
        # Otherwise the interpreter reports the same error when it flushes the streams on exit.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


def _parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="evtlib",
        description="Extrapolated false match rates and likelihood ratios, as archived reports.",
        epilog=EXIT_STATUS_HELP,
    )
    parser.add_argument("--version", action="version", version=f"evtlib {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        module = import_module(f"evtlib.cli.commands.{name}")
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, epilog=EXIT_STATUS_HELP
        )
        subparser.set_defaults(run_command=module.run_command)
        module.add_arguments(subparser)
    args, extra_arguments = parser.parse_known_args(argv)
    if extra_arguments and "extra_arguments" not in args:
        parser.error(f"unrecognized arguments: {' '.join(extra_arguments)}")
    args.extra_arguments = extra_arguments
    return args


def _run_command(args: argparse.Namespace) -> int:
    try:
        return args.run_command(args)
    except InputError as error:
        return _report_error(error, ExitStatus.BAD_INPUT)
    except RunError as error:
        return _report_error(error, ExitStatus.ERROR)
    except BrokenPipeError:
        raise
    except OSError as error:
        path = error.filename2 or error.filename  # the destination, if a copy failed
        return _report_error(f"{path}: {error.strerror}" if path else error, ExitStatus.ERROR)
    except KeyboardInterrupt:
        return _report_error("interrupted", ExitStatus.ERROR)


def _report_error(message: object, status: ExitStatus) -> int:
    print(f"evtlib: {message}", file=sys.stderr)
    return status
