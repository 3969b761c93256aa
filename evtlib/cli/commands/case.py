"""evtlib case"""

from argparse import ArgumentParser, Namespace

from evtlib.cli.jobs import add_job_arguments, run_job


def add_arguments(parser: ArgumentParser) -> None:
    add_job_arguments(parser)


def run_command(args: Namespace) -> int:
    return run_job("case", args)
