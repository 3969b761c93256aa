"""The exit statuses of the evtlib command."""

from enum import IntEnum

EXIT_STATUS_HELP = (
    "exit status: 0 done; 2 bad input or settings; 3 report written, but it supports no claim; "
    "4 report written, and a requirement is not met; "
    "1 anything else, a failed verify or rerun included"
)


class ExitStatus(IntEnum):
    """See `EXIT_STATUS_HELP`."""

    SUCCESS = 0
    ERROR = 1
    BAD_INPUT = 2
    NO_CLAIM = 3
    REQUIREMENT_NOT_MET = 4
