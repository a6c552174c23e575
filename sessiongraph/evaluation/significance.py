"""Whether one model's lead over another is more than chance."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sessiongraph.data.sessions import Integers


def paired_p_value(
    first: NDArray[np.float64], second: NDArray[np.float64], group: Integers
) -> float:
    """The two-sided paired t-test of two models' values for the same examples.

    The examples of a ``group``, such as a session, are not independent, so their differences are
    summed first. It says nothing of the variation between seeds.
    """
    from scipy import stats  # It takes a third of a second.

    sums = np.bincount(np.unique(group, return_inverse=True)[1], first - second)
    return float(stats.ttest_1samp(sums, 0).pvalue) if sums.any() and len(sums) > 1 else 1.0


def one_tailed_p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """Welch's t-test of whether the first runs have a higher mean than the second."""
    from scipy import stats

    return float(stats.ttest_ind(first, second, equal_var=False, alternative="greater").pvalue)
