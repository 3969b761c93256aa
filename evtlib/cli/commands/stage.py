"""evtlib stage"""

from argparse import ArgumentParser, Namespace

from evtlib.cli import options
from evtlib.cli.exit_status import ExitStatus


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stage", metavar="NAME", help="a notebook's name, such as 02_rgev")
    options.add_input_arguments(parser)
    options.add_runner_options(parser, work_directory=".work")


def run_command(args: Namespace) -> int:
    from evtlib.pipeline.lab import Lab

    lab = Lab(options.create_runner(args), options.load_dataset(args))
    print(lab.run_stage(args.stage))
    return ExitStatus.SUCCESS
