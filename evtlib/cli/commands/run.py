"""evtlib run"""

from argparse import ArgumentParser, Namespace

from evtlib.cli.jobs import add_job_arguments, run_job
from evtlib.cli.options import add_setting_option


def add_arguments(parser: ArgumentParser) -> None:
    add_job_arguments(parser)
    add = add_setting_option
    add(parser, "--threshold", "fmr.thresholds", "give the FMR at this score", action="append")
    add(parser, "--target", "fmr.targets", "find this FMR's threshold", action="append")
    add(parser, "--required", "fmr.required", "the FMR that must be shown")
    add(parser, "--required-fnmr", "fmr.required_fnmr", "the FNMR to show at the same threshold")
    profiles = "nist-800-63a, nist-800-63b, common-criteria or a .toml file"
    add(parser, "--profile", "fmr.profile", f"the requirements of a scheme: {profiles}")
    summary = "omit the annex on likelihood ratios"
    add(parser, "--no-lr", "lr.enabled", summary, action="store_const", const=False)


def run_command(args: Namespace) -> int:
    return run_job("report", args)
