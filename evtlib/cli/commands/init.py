"""evtlib init"""

from argparse import ArgumentParser, Namespace

from evtlib.cli.exit_status import ExitStatus
from evtlib.cli.options import parse_path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=parse_path, metavar="DIR")


def run_command(args: Namespace) -> int:
    from evtlib.archive.template import copy_template

    copy_template(args.directory)
    print(f"A working copy is in {args.directory}. There, `make report` makes the demo's report.")
    return ExitStatus.SUCCESS
