import numpy as np
import pandas as pd
import pytest


def simulate_pairs(subjects=24, samples=6, seed=0, gap=3.0):
    """Every pair of samples once. Subjects differ in how high their mated scores are."""
    rng = np.random.default_rng(seed)
    owner = np.repeat(np.arange(subjects), samples)
    ref, probe = np.triu_indices(len(owner), 1)
    mated = owner[ref] == owner[probe]
    level = rng.normal(gap, 0.5, subjects)
    return pd.DataFrame(
        {
            "ref_subject": [f"person{n}" for n in owner[ref]],
            "probe_subject": [f"person{n}" for n in owner[probe]],
            "ref_sample": [f"take{n}" for n in ref],
            "probe_sample": [f"take{n}" for n in probe],
            "mated": mated,
            "score": rng.normal(size=len(ref)) + mated * level[owner[ref]],
        }
    )


@pytest.fixture(scope="session")
def pairs():
    return simulate_pairs


@pytest.fixture(scope="session")
def build_trials():
    from evtlib.lr.trials import as_trials

    return lambda rows: as_trials(rows[rows["mated"]], rows[~rows["mated"]])


@pytest.fixture(scope="session")
def shifted_pairs():
    """Return a function that simulates two devices, of which "phone" gives scores higher by 3."""

    def simulate(subjects=24, samples=5, seed=0):
        rows = simulate_pairs(subjects, samples, seed)
        rows["device"] = np.where(np.arange(len(rows)) % 2, "phone", "studio")
        return rows.assign(score=rows["score"] + 3 * (rows["device"] == "phone"))

    return simulate
