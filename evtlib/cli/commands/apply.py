"""evtlib apply"""

import sys
from argparse import ArgumentParser, Namespace

from evtlib.cli import options
from evtlib.cli.exit_status import ExitStatus
from evtlib.core.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add, path = parser.add_argument, options.parse_path
    add("archive", type=path, metavar="ARCHIVE", help="written by evtlib validate")
    options.add_input_arguments(parser)
    add("others", type=path, metavar="MORE", nargs="*", help="further fused systems' scores")
    summary = "the score column; by default the validation's"
    options.add_setting_option(parser, "--column", "scores.columns.score", summary)
    add("--digest", help="the digest that was filed when the validation was made")
    parser.description = (
        "Write each score's LR, verbal equivalent and flags as CSV on standard output. The scores "
        "need no labels. For a fusion, give a file for each system in the validation's order, or "
        "one table with a column for each."
    )


def run_command(args: Namespace) -> int:
    from evtlib.archive.application import write_lrs
    from evtlib.archive.application_input import open_systems
    from evtlib.pipeline.calibration import open_validation

    calibration, results = open_validation(args.archive)
    if args.digest is not None and args.digest.strip().lower() != calibration.digest:
        raise InputError(f"{args.archive} is not the archive whose digest was filed")
    for key in options.collect_overrides(args):
        if key != "language" and not key.startswith("scores."):
            raise InputError(f"{key} does not apply: the archive fixes all but scores and language")
    files = [path for path in (args.input, args.second, *args.others) if path]
    if calibration.system.fusion:
        args.second = None
    elif args.others:
        raise InputError(f"{args.others[0]}: this calibration takes the scores of one system")
    settings = options.load_dataset(args).settings
    has_language = "language" in settings.model_fields_set
    language = settings.language if has_language else results.settings.language
    systems = open_systems(settings, files, results)

    print(f"Calibration verified. Digest: {calibration.digest}", file=sys.stderr)
    for index, system in enumerate(systems):
        name = f" as {results.fusion.systems[index]}" if results.fusion else ""
        column = system.source.roles.get("score")
        origin = f"{system.source.name}, column {column}" if column else system.source.name
        print(f"Reading {origin}{name}", file=sys.stderr)
    if not calibration.has_criteria:
        print("Its validation had no criteria: it is only better than LR = 1.", file=sys.stderr)
    counts = write_lrs(calibration, results, systems, language, sys.stdout.buffer)
    print("; ".join(f"{name}: {count:,}" for name, count in counts.items()), file=sys.stderr)
    return ExitStatus.SUCCESS
