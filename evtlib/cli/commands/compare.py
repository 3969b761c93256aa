"""evtlib compare"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from evtlib.cli.jobs import add_job_arguments, run_job
from evtlib.cli.options import add_setting_option, parse_path, set_setting
from evtlib.core.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_job_arguments(parser)
    add = parser.add_argument
    add("others", type=parse_path, metavar="MORE", nargs="*", help="further systems' scores")
    add("--column", action="append", default=[], help="a system's score column; repeatable")
    add("--name", action="append", default=[], help="a system's name; repeatable")
    add_setting_option(parser, "--fmr", "compare.fmr", "compare at this FMR", action="append")
    add_setting_option(parser, "--margin", "compare.margin", "the largest increase of the FNMR")
    parser.description = (
        "Compare systems with the first. INPUT, SECOND and MORE are each one system's scores; "
        "name a shared key with --key."
    )


def run_command(args: Namespace) -> int:
    files = [path for path in (args.input, args.second, *args.others) if path]
    args.second = None
    if len(files) > 1 or args.column or args.name:
        set_setting(args, "systems", list_systems(files, args.column, args.name))
    return run_job("compare", args)


def list_systems(files: list[Path], columns: list[str], names: list[str]) -> list[dict[str, Any]]:
    """Return the [[systems]] entries for several files, or several columns of one score set."""
    systems: list[dict[str, Any]]
    if len(files) == 1:
        systems = [{"name": column, "column": column} for column in columns]
    elif any(path.suffix.lower() == ".toml" for path in files):
        raise InputError("with a settings file, list the score files in it, as [[systems]]")
    elif len(columns) not in (0, 1, len(files)):
        raise InputError(f"give --column once, or once for each of the {len(files)} files")
    else:
        file_columns = columns * (len(files) // len(columns)) if columns else [None] * len(files)
        systems = [
            {"name": name, "file": path, "column": column}
            for name, path, column in zip(_derive_names(files), files, file_columns, strict=True)
        ]
    if names and len(names) != len(systems):
        raise InputError(f"give --name once for each of the {len(systems)} systems")
    for system, name in zip(systems, names, strict=False):
        system["name"] = name
    return systems


def _derive_names(files: list[Path]) -> list[str]:
    """Name the systems after their files, or else their directories, or else their positions."""
    from evtlib.pipeline.dataset import derive_name

    for paths in (files, [path.absolute().parent for path in files]):
        if len(set(names := list(map(derive_name, paths)))) == len(files):
            return names
    return [str(number) for number in range(1, len(files) + 1)]
