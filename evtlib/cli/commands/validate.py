"""evtlib validate"""

from argparse import ArgumentParser, Namespace

from evtlib.cli.commands.compare import list_systems
from evtlib.cli.jobs import add_job_arguments, run_job
from evtlib.cli.options import add_setting_option, parse_path, set_setting
from evtlib.core.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_job_arguments(parser)
    add = add_setting_option
    summary = "an independent test set; repeatable"
    add(parser, "--test", "lr.other_scores.files", summary, type=parse_path, action="append")
    summary = "validate the values as they are: lr, ln_lr or log10_lr"
    add(parser, "--given-as", "validation.given_as", summary)
    summary = "the highest acceptable Cllr; other criteria go under [validation]"
    add(parser, "--max-cllr", "validation.max_cllr", summary)
    parser.add_argument(
        "--fuse",
        type=parse_path,
        action="append",
        default=[],
        metavar="FILE",
        help="another system's scores of the same comparisons; repeatable",
    )
    summary = "the score column; repeat it to fuse several"
    parser.add_argument("--column", action="append", default=[], help=summary)
    parser.add_argument("--name", action="append", default=[], help="a fused system's name")


def run_command(args: Namespace) -> int:
    if args.fuse or len(args.column) > 1:
        set_setting(args, "systems", list_systems([args.input, *args.fuse], args.column, args.name))
    elif args.name:
        raise InputError("--name names fused systems: add --fuse FILE, or repeat --column")
    elif args.column:
        set_setting(args, "scores.columns.score", args.column[0])
    return run_job("validate", args)
