"""Each calibrator and measure, and fusion, beside lir, llreval and scikit-learn.

A tenth of the scores are mated. Our calibrators' times include the bounds and the monotone map,
which the peers do not make. Without --full, only the three targets are timed at 1e7 scores.
"""

import argparse

import numpy as np

from benchmarks.peers import time_in_python
from benchmarks.timing import print_comparison, print_heading, print_row, time_call
from evtlib import cllr, cllr_min, fit_fusion, fit_lr
from evtlib.lr import measures
from evtlib.lr.bounds import compute_elub

PRIORS = np.linspace(-3, 3, 7)  # log10 odds
LARGE_SIZE = 10_000_000


def sklearn_logistic(scores, labels, queries):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=np.inf, class_weight="balanced").fit(scores[:, None], labels)
    return model.decision_function(queries[:, None]) / np.log(10)


def sklearn_fusion(scores, labels):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=np.inf, class_weight="balanced").fit(scores, labels)
    return np.append(model.coef_, model.intercept_)


def lir_logistic(scores, labels, queries):
    from lir.algorithms.logistic_regression import LogitCalibrator

    return LogitCalibrator(C=np.inf).fit(scores, labels).transform(queries)


def lir_kde(scores, labels, queries):
    from lir.algorithms.kde import KDECalibrator

    return KDECalibrator(bandwidth="silverman").fit(scores, labels).transform(queries)


def lir_pav(scores, labels, queries):
    from lir.algorithms.isotonic_regression import IsotonicCalibrator

    return IsotonicCalibrator().fit(scores, labels).transform(queries)


def lir_elub(log_lrs, labels, _):
    from lir.algorithms.bayeserror import elub

    return elub(log_lrs, labels)


def lir_cllr(log_lrs, labels, _):
    from lir.data.models import LLRData
    from lir.metrics import cllr

    return cllr(LLRData(features=log_lrs, labels=labels))


def llreval_cllr(log_lrs, labels, _):
    from llreval.cllr import cllr

    return cllr(log_lrs[labels == 1] * np.log(10), log_lrs[labels == 0] * np.log(10))


def llreval_cllr_min(log_lrs, labels, _):
    from llreval.cllr import min_cllr
    from llreval.pav_rocch import PAV

    return min_cllr(PAV(log_lrs, labels))


def llreval_eer(log_lrs, labels, _):
    from llreval.pav_rocch import PAV, ROCCH

    return ROCCH(PAV(log_lrs, labels)).EER()


def llreval_ece(log_lrs, labels, priors):
    from llreval.cllr import cross_entropy
    from llreval.pav_rocch import PAV

    PAV(log_lrs, labels).llrs()  # ours gives the PAV curve too
    mated, nonmated = log_lrs[labels == 1] * np.log(10), log_lrs[labels == 0] * np.log(10)
    return [cross_entropy(mated, nonmated, 1 / (1 + 10**-odds)) for odds in priors]


def llreval_cost(log_lrs, labels, _):
    from llreval.bayes_error_rate import fast_Bayes_error_rate

    return fast_Bayes_error_rate(log_lrs * np.log(10), labels, np.zeros(1))[0]


def create_queries(size):
    """Few scores from a large model, because lir's KDE visits every training score for each."""
    return np.linspace(0.5, 2.5, size if size < LARGE_SIZE else 8)


def create_fit_call(method):
    return lambda *samples: fit_lr(*samples, method).raw_log10_lr(
        create_queries(sum(map(len, samples)))
    )


# What is timed, our call, its peers, and the target at 1e7 scores.
CALIBRATORS = [
    ("logistic", create_fit_call("logistic"), [sklearn_logistic, lir_logistic], 5),
    ("gaussian", create_fit_call("gaussian"), [], 1),
    ("bayes", create_fit_call("bayes"), [], 1),
    ("kde", create_fit_call("kde"), [lir_kde], 1),
    ("pav", create_fit_call("pav"), [lir_pav], 1),
]
MEASURES = [
    ("Cllr", cllr, [llreval_cllr, lir_cllr], 1),
    ("Cllr_min", cllr_min, [llreval_cllr_min], 10),
    ("EER", measures.eer, [llreval_eer], 1),
    ("ECE at 7 priors", lambda *samples: measures.ece(*samples, PRIORS).actual, [llreval_ece], 1),
    ("Bayes cost", lambda *samples: measures.bayes_decision(*samples).actual, [llreval_cost], 1),
    ("DET", measures.det, [], 1),
    ("misleading evidence", measures.misleading_evidence, [], 1),
    ("ELUB", compute_elub, [lir_elub], 1),
]


def run_workloads(size, workloads, extra, as_log_lrs, atol):
    rng = np.random.default_rng(0)
    labels = (rng.random(size) < 0.1).astype(np.int64)
    scores = rng.normal(3 * labels, 1)
    if as_log_lrs:
        scores = (3 * scores - 4.5) / np.log(10)
    samples = scores[labels == 1], scores[labels == 0]
    for name, call, peers, target in workloads:
        workload, ours = f"{name}, {size:,} scores", time_call(lambda call=call: call(*samples))
        if size > 100_000 and lir_elub in peers:
            print_row(workload, ours.seconds, "lir needs a matrix of scores by thresholds")
            continue
        if not peers:
            print_row(workload, ours.seconds)
        for peer in peers:
            theirs = time_in_python(peer, scores, labels, extra)
            tolerance = 0.011 if peer is lir_elub else atol
            target_ratio = target if size == LARGE_SIZE else 1
            print_comparison(
                workload,
                ours,
                peer.__name__.split("_")[0],
                theirs,
                target=target_ratio,
                atol=tolerance,
            )


def run_fusion(size):
    """Fuse three correlated systems. scikit-learn's default tolerance leaves an error of 1%."""
    rng = np.random.default_rng(0)
    labels = (rng.random(size) < 0.1).astype(np.int64)
    scores = rng.normal(size=(size, 3))
    scores += 0.5 * rng.normal(size=(size, 1)) + np.outer(labels, [3, 2, 2.5])
    samples = scores[labels == 1], scores[labels == 0]

    def fit_coefficients():
        fusion = fit_fusion(*samples)
        return [*fusion.weights, fusion.offset]

    print_comparison(
        f"fusion of 3 systems, {size:,} scores each",
        time_call(fit_coefficients),
        "sklearn",
        time_in_python(sklearn_fusion, scores, labels),
        target=10,
        rtol=0.02,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="time everything at 1e7 scores")
    full = parser.parse_args().full
    for size in (1000, LARGE_SIZE):
        print_heading(f"Likelihood ratios, {size:,} scores")
        calibrators, measured = (
            [workload for workload in workloads if full or size < LARGE_SIZE or workload[-1] > 1]
            for workloads in (CALIBRATORS, MEASURES)
        )
        run_workloads(size, calibrators, create_queries(size), as_log_lrs=False, atol=5e-3)
        run_workloads(size, measured, PRIORS, as_log_lrs=True, atol=0)
        run_fusion(size)


if __name__ == "__main__":
    main()
