"""What the commands that archive a report have in common."""

import sys
from argparse import ArgumentParser, Namespace

from evtlib.cli import options
from evtlib.cli.exit_status import ExitStatus


def add_job_arguments(parser: ArgumentParser) -> None:
    """Add the input, the runner's options and --out."""
    options.add_input_arguments(parser)
    options.add_runner_options(parser)
    parser.add_argument(
        "--out", type=options.parse_path, default="reports", metavar="DIR", help="default: reports"
    )


def run_job(job_name: str, args: Namespace) -> int:
    """Archive the job's report and print its outcome. The archive's path is the last line."""
    from evtlib.archive.freeze import create_archive
    from evtlib.archive.index import write_index
    from evtlib.core.bagit import compute_bag_digest

    runner, dataset = options.create_runner(args), options.load_dataset(args)
    archive, record = create_archive(runner, job_name, dataset, args.out)
    try:
        write_index(args.out)
    except OSError as error:  # the archive is complete, so its path must still be printed
        print(f"evtlib: {args.out}/index.html was not updated: {error.strerror}", file=sys.stderr)
    if not record.accepted:
        print("The report supports no claim. Its first page says why.", file=sys.stderr)
    if record.verdict:
        print(f"Verdict: {record.verdict['result']}")
    if record.headline_text:
        print(record.headline_text)
    print(f"Report: {archive / 'data' / 'report.pdf'}")
    print(f"Digest: {compute_bag_digest(archive)}\n{archive}")
    if record.verdict and record.verdict["result"] != "PASS":
        return ExitStatus.REQUIREMENT_NOT_MET
    return ExitStatus.SUCCESS if record.accepted else ExitStatus.NO_CLAIM
