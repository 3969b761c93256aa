"""Set the peers up, then run each area's benchmark in a process of its own."""

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path

from benchmarks import peers

_SUPPORT_MODULES = {"peers", "timing"}


def main() -> int:
    modules = {path.stem for path in Path(__file__).parent.glob("[!_]*.py")}
    known = sorted(modules - _SUPPORT_MODULES)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--full", action="store_true", help="the largest sizes too, which is slow")
    options = parser.parse_args()
    if unknown := set(options.areas) - set(known):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    peers.install_peers()
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    sys.stdout.flush()
    failed = [area for area in options.areas or known if not _run_area(area, options.full)]
    if failed:
        print(f"\nFailed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


def _run_area(area: str, full: bool) -> bool:
    command = [sys.executable, "-m", f"benchmarks.{area}", *(["--full"] if full else [])]
    return (
        subprocess.run(command, cwd=peers.ROOT, env=peers.SINGLE_THREAD_ENVIRONMENT).returncode == 0
    )


if __name__ == "__main__":
    sys.exit(main())
