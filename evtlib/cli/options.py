"""Options that several commands share, and the objects that are built from them."""

import tomllib
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evtlib.core.errors import InputError

if TYPE_CHECKING:
    from evtlib.pipeline.dataset import Dataset
    from evtlib.pipeline.runner import Runner

_SETTING_PREFIX = "setting:"


def parse_path(text: str) -> Path:
    """Return `text` as a path. A shell does not expand the ~ of --option=~/name."""
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def add_input_arguments(parser: ArgumentParser) -> None:
    """Add INPUT, SECOND and the options that `load_dataset` reads."""
    add = parser.add_argument
    add("input", type=parse_path, metavar="INPUT", help="scores (file, directory, glob) or a .toml")
    add("second", type=parse_path, metavar="SECOND", nargs="?", help="the key, or the other list")
    add_setting_option(parser, "--key", "scores.key", "the file with the labels", type=parse_path)
    add_setting_option(parser, "--mated", "scores.mated", "a list of mated scores", type=parse_path)
    add_setting_option(parser, "--direction", "scores.direction", "similarity or distance")
    add_setting_option(parser, "--language", "language", "en or ru")
    add(
        "--set",
        action="append",
        default=[],
        dest="assignments",
        metavar="TABLE.KEY=VALUE",
        help="any setting of evaluation.toml, such as fmr.targets=[1e-5,1e-6]; repeatable",
    )


def add_runner_options(parser: ArgumentParser, work_directory: str | None = None) -> None:
    """Add the options of a command that runs notebooks. `create_runner` reads them."""
    add = parser.add_argument
    add_setting_option(parser, "--confidence", "confidence", "default: 0.95")
    add_setting_option(parser, "--seed", "seed", "default: 1")
    add("--scheduler", metavar="ADDRESS", help="read the files on this Dask cluster, or: local")
    add("--notebooks", type=parse_path, metavar="DIR", help="default: those that come with evtlib")
    add("--work", type=parse_path, default=work_directory, metavar="DIR", help="cache stages here")
    add_timeout_option(parser)


def add_timeout_option(parser: ArgumentParser) -> None:
    """Add --timeout, which `get_cell_timeout` reads."""
    parser.add_argument(
        "--timeout", type=int, metavar="SECONDS", help="for each notebook cell; default: 1800"
    )


def get_cell_timeout(args: Namespace) -> int:
    """Return the timeout of a notebook cell, in seconds."""
    from evtlib.pipeline.scheduler import DEFAULT_CELL_TIMEOUT

    if args.timeout is not None and args.timeout < 1:
        raise InputError(f"--timeout must be at least 1 second, found {args.timeout}")
    return args.timeout or DEFAULT_CELL_TIMEOUT


def add_setting_option(
    parser: ArgumentParser, flag: str, dotted_key: str, summary: str, **options: Any
) -> None:
    """Add an option that overrides `dotted_key` of evaluation.toml and is validated like it."""
    metavar = flag.removeprefix("--").upper()
    parser.add_argument(
        flag, dest=_SETTING_PREFIX + dotted_key, metavar=metavar, help=summary, **options
    )


def set_setting(args: Namespace, dotted_key: str, value: Any) -> None:
    """Override `dotted_key` as an option of `add_setting_option` would."""
    setattr(args, _SETTING_PREFIX + dotted_key, value)


def collect_overrides(args: Namespace) -> dict[str, Any]:
    """Return the settings on the command line, by dotted key."""
    overrides = {
        name.removeprefix(_SETTING_PREFIX): value
        for name, value in vars(args).items()
        if name.startswith(_SETTING_PREFIX) and value is not None
    }
    for dotted_key, value in map(parse_assignment, args.assignments):
        for other_key in overrides:
            shorter, longer = sorted((f"{dotted_key}.", f"{other_key}."), key=len)
            if longer.startswith(shorter):
                raise InputError(f"--set {dotted_key}: {longer[:-1]} is given more than once")
        overrides[dotted_key] = value
    return overrides


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """Split the argument of --set. A value that is not valid TOML is a string."""
    dotted_key, separator, text = (part.strip() for part in assignment.partition("="))
    if not separator or not all(dotted_key.split(".")):
        raise InputError(f"--set {assignment!r}: expected TABLE.KEY=VALUE, as in fmr.required=1e-6")
    with suppress(ValueError, RecursionError):
        # In an inline table, text after the value is an error and never a comment.
        table = tomllib.loads(f"table = {{ value = {text} }}")
        if list(table) == ["table"] and list(table["table"]) == ["value"]:
            return dotted_key, table["table"]["value"]
    return dotted_key, text


def load_dataset(args: Namespace) -> "Dataset":
    """Return the dataset that the arguments of `add_input_arguments` describe."""
    from evtlib.pipeline.dataset import open_dataset

    return open_dataset(args.input, args.second, collect_overrides(args))


def create_runner(args: Namespace) -> "Runner":
    """Return the runner that the options of `add_runner_options` describe."""
    from evtlib.pipeline.runner import Runner
    from evtlib.pipeline.snapshot import NOTEBOOKS

    return Runner(args.notebooks or NOTEBOOKS, args.work, args.scheduler, get_cell_timeout(args))
