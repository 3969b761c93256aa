"""evtlib lab"""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from evtlib.cli import options
from evtlib.core.errors import RunError


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input_arguments(parser)
    options.add_runner_options(parser, work_directory=".work")
    parser.set_defaults(extra_arguments=[])  # accept unknown options, for JupyterLab


def run_command(args: Namespace) -> int:
    from evtlib.pipeline.lab import Lab
    from evtlib.pipeline.stages import CellInputError

    runner = options.create_runner(args)
    lab = Lab(runner, options.load_dataset(args))
    job = lab.load_default_job()
    try:
        lab.run_stages(job)
    except (RunError, CellInputError) as error:  # the notebook can be fixed in JupyterLab
        print(f"evtlib: {error}", file=sys.stderr)
    environment = os.environ | lab.get_environment_variables()
    environment["JUPYTER_PREFER_ENV_PATH"] = "1"  # this environment's kernel before the user's
    first_notebook = runner.notebooks / f"{min(stage.name for stage in job.stages)}.ipynb"
    command = [sys.executable, "-m", "jupyterlab", str(first_notebook), *args.extra_arguments]
    if first_notebook.absolute().is_relative_to(Path.cwd()):
        command.append("--notebook-dir=.")  # so that evaluation.toml can be opened too
    if os.name != "posix":
        return subprocess.call(command, env=environment)
    os.execve(sys.executable, command, environment)
