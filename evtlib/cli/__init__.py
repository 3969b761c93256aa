"""The evtlib command."""

from evtlib.cli.parser import main

__all__ = ["main"]
