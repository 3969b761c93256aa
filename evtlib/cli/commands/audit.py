"""evtlib audit"""

import sys
from argparse import ArgumentParser, Namespace

from evtlib.cli.exit_status import ExitStatus
from evtlib.cli.options import add_input_arguments, load_dataset, parse_path
from evtlib.core.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--write", type=parse_path, metavar="FILE", help="write an evaluation.toml")


def run_command(args: Namespace) -> int:
    from evtlib.archive.template import write_initial_settings
    from evtlib.core.i18n import Wording
    from evtlib.report.text import describe_reading
    from evtlib.scores.summarise import audit_reading

    if args.write and args.write.exists():
        raise InputError(f"{args.write} already exists, and is not overwritten")
    settings = load_dataset(args).settings
    reading, dropped_pairs = audit_reading(settings.scores, progress=True)
    print(describe_reading(reading, settings.language))
    wording = Wording(settings.language)
    for reason, pairs in dropped_pairs.items():
        print(f"{wording(f'reading.set_aside.{reason}')}: {'; '.join(pairs)}")
    if args.write:
        write_initial_settings(args.write, settings, reading)
        print(f"Wrote {args.write}", file=sys.stderr)
    return ExitStatus.SUCCESS
