"""evtlib plan"""

from argparse import ArgumentParser, Namespace

from evtlib.cli.jobs import add_job_arguments, run_job
from evtlib.cli.options import add_setting_option


def add_arguments(parser: ArgumentParser) -> None:
    add_job_arguments(parser)
    add_setting_option(parser, "--target", "plan.target", "the FMR to plan for")
    summary = "the FNMR to plan for, at the same threshold"
    add_setting_option(parser, "--target-fnmr", "plan.target_fnmr", summary)


def run_command(args: Namespace) -> int:
    return run_job("plan", args)
