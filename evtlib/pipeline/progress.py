"""Progress messages, which go to standard error."""

import sys


def print_progress(line: str) -> None:
    sys.stderr.write(f"{line}\n")  # a single write, since stages report from several threads
