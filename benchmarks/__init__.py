"""Speed and memory of evtlib, beside its peers. `python -m benchmarks` runs them all."""
