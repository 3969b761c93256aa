"""The class densities of the generative calibrators, evaluated in logs for accurate tails."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import betaln

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats
from evtlib.lr.measures import CHUNK_SIZE
from evtlib.lr.weighted_sample import WeightedSample

MAX_UNBINNED_COUNT = 4096  # larger sets of kernels or of query scores are binned
BINS_PER_BANDWIDTH = 12


@dataclass(frozen=True)
class Kernels:
    """A mixture of Gaussian kernels.

    Attributes
    ----------
    centres
        The mean of each kernel.
    shares
        The weight of each kernel. They sum to 1.
    bandwidth
        The standard deviation of the kernels.
    """

    centres: Floats
    shares: Floats
    bandwidth: float
    kind: Literal["kernels"] = "kernels"

    def log_density(self, scores: Floats) -> Floats:
        if len(scores) <= MAX_UNBINNED_COUNT:
            return self._sum_kernels(scores)
        queries = WeightedSample(np.sort(scores))
        bin_means = queries.bin_values(self.bandwidth / BINS_PER_BANDWIDTH).values
        nodes = np.unique(np.append(bin_means, queries.values[[0, -1]]))
        return np.interp(scores, nodes, self._sum_kernels(nodes))

    def _sum_kernels(self, scores: Floats) -> Floats:
        result = np.empty(len(scores))
        batch = max(CHUNK_SIZE // len(self.centres), 1)
        for start in range(0, len(scores), batch):
            exponents = scores[start : start + batch, None] - self.centres
            exponents /= self.bandwidth
            exponents *= exponents
            exponents *= -0.5
            largest = exponents.max(axis=1, keepdims=True)
            exponents -= largest
            # The floor avoids slow underflow in exp, and is far below the rounding error.
            np.maximum(exponents, -100, out=exponents)
            total = np.einsum("ij,j->i", np.exp(exponents, out=exponents), self.shares)
            result[start : start + batch] = np.log(total) + largest[:, 0]
        return result - np.log(self.bandwidth * np.sqrt(2 * np.pi))


@dataclass(frozen=True)
class Normal:
    """A normal density.

    Attributes
    ----------
    mean, sd
        The mean and the standard deviation.
    """

    mean: float
    sd: float
    kind: Literal["normal"] = "normal"

    def log_density(self, scores: Floats) -> Floats:
        return -0.5 * ((scores - self.mean) / self.sd) ** 2 - np.log(self.sd * np.sqrt(2 * np.pi))


@dataclass(frozen=True)
class StudentT:
    """A location-scale Student's t density.

    Attributes
    ----------
    freedom
        The degrees of freedom.
    location, scale
        The location and scale parameters.
    """

    freedom: float
    location: float
    scale: float
    kind: Literal["t"] = "t"

    def log_density(self, scores: Floats) -> Floats:
        width = self.scale * np.sqrt(self.freedom)
        log_decay = (self.freedom + 1) / 2 * np.log1p(((scores - self.location) / width) ** 2)
        return -log_decay - np.log(width) - betaln(0.5, self.freedom / 2)


def require_variance(mated: WeightedSample, nonmated: WeightedSample) -> None:
    """Raise NoFit if all scores of a class are equal."""
    for name, sample in (("mated", mated), ("non-mated", nonmated)):
        if sample.moments.variance == 0:
            raise NoFit(
                f"all {name} scores are equal, so this method has no variance to fit: "
                'try method="logistic" or "pav"'
            )
