"""Simulation of whole tests from a pilot, to plan their size."""
